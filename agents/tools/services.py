"""`@verb`, which gives a kind of service a tool, and those tools as a registered service has them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured, PermissionDenied

from agents.catalog import VERBS, Tool, ToolError, Verb
from agents.tools.registry import NAME, Call, Output, describe
from agents.tools.results import as_output, quoted
from agents.tools.rights import Rights
from jobs import extras
from jobs.models import Service
from jobs.models.service import ServiceKind, service_kind
from jobs.rights import Effect

__all__ = [
    "MAY_HAVE_ACTED",
    "ServiceKind",
    "ServiceTool",
    "expose_to",
    "said_by",
    "service_kind",
    "tools_of_service",
    "tools_of_services",
    "verb",
]

F = TypeVar("F", bound=Callable[..., object])

MAY_HAVE_ACTED = "It may have taken effect, outcome unknown. Check before you repeat it."


def verb(
    kind: type[ServiceKind],
    *,
    applies: Callable[[Service], bool] = lambda service: True,
    adapts: Callable[[Service, dict[str, Any]], dict[str, Any]] = lambda service, given: given,
    effect_of: Callable[..., Effect] | None = None,
    for_subjects: bool = False,
    **options: Any,
) -> Callable[[F], F]:
    """Register `async def name(service, call, argument: type, ...)` as the tool KIND__SERVICE__name.

    It takes the options of `tool`, whose `preview` and `pin` are given the service first too.
    Its docstring and its `activity` may hold `{service}`, and its `timeout` is the service's.
    One that changes something awaits `call.before_sending()` once it has connected, and before it acts.
    What it returns is `said_by` the service, unless it has `exposes=False`.
    `applies` says whether a service has it, and `adapts` rewrites the model's arguments before any check.
    `effect_of` takes the service and the arguments, and gives one call's effect, in place of `effect`.
    """

    def register(function: F) -> F:
        name = function.__name__
        if "__" in name or not NAME.fullmatch(f"{kind.name}__{'x' * kind.longest_name}__{name}"):
            raise ImproperlyConfigured(f"The verb {name} needs a shorter name, in ASCII and without __.")
        tool = describe(function, leading=2, for_subjects=for_subjects, **options)
        VERBS.setdefault(kind.name, {})[name] = Verb(tool, applies, adapts, effect_of)
        return function

    return register


def said_by(service: Service, call: Call, text: str) -> str:
    """Return a service's words for the model. Unless it is trusted, they are a stranger's."""
    expose_to(service, call)
    return text if service.trusted else quoted(text)


def expose_to(service: Service, call: Call) -> None:
    """Note that the call has met the service's words, unless it is trusted."""
    if not service.trusted:
        call.expose(f"the service {service}")


@dataclass(frozen=True, kw_only=True)
class ServiceTool(Tool):
    service: Service
    verb: Verb

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The verb's, so that no run has to work them out again."""
        return self.verb.tool.parameters

    @cached_property
    def sent_parameters(self) -> dict[str, Any]:
        return self.verb.tool.sent_parameters

    @property
    def is_restricted(self) -> bool:
        return True

    @property
    def target(self) -> str:
        """A request's preview has its whole address."""
        return "" if self.service.kind == "http" else json.dumps([self.service.pk, self.service.addresses])

    def for_call(self, agents: Sequence[object], arguments: dict[str, Any], may_last: bool) -> Tool:
        if self.verb.effect_of:
            return replace(self, effect=self.verb.effect_of(self.service, **arguments))
        return super().for_call(agents, arguments, may_last)

    def current_for(self, principal: User) -> "ServiceTool":
        service = Service.objects.usable_by(principal).filter(pk=self.service.pk).first()
        if service is None or not self.verb.applies(service):
            raise PermissionDenied(f"{principal} may not use the service {self.service}.")
        return _as_tool(service, self.verb)


def tools_of_service(service: Service) -> list[ServiceTool]:
    """It has none if the plugin that has its kind is not loaded."""
    return [_as_tool(service, each) for each in VERBS.get(service.kind, {}).values() if each.applies(service)]


def tools_of_services(rights: Rights) -> tuple[list[Tool], list[Tool]]:
    """Return the tools that the run may use, and all those of the services that its agent names."""
    named = Service.objects.named_for(rights.principal).filter(name__in=rights.agents[0].services)
    usable = set(named.usable_by(rights.principal))
    tools = [tool for service in named.order_by("name") for tool in tools_of_service(service)]
    return [each for each in tools if each.service in usable and rights.allows(each)], list(tools)


def _as_tool(service: Service, verb: Verb) -> ServiceTool:
    tool, is_private = verb.tool, verb.tool.private or bool(service.owner_id)
    own: dict[str, Any] = {
        "name": f"{service.kind}__{service}__{tool.name}",
        "description": f"{tool.description.replace('{service}', service.name)} {service.description}".strip(),
        "activity": tool.activity.replace("{service}", service.name),
        "function": partial(_call, service, tool),
        "parse": partial(_parse, service, verb),
        "preview": tool.preview and partial(tool.preview, service),
        "pin": tool.pin and partial(_installed, service, tool.pin),
        "timeout": service.timeout,
        "connects": True,
        "exposes": False,  # `_call` does, and names the service
        "private": is_private,
        "for_subjects": tool.for_subjects and not is_private,
    }
    inherited = {each.name: getattr(tool, each.name) for each in fields(Tool)}
    return ServiceTool(**inherited | own, service=service, verb=verb)


def _parse(service: Service, verb: Verb, given: object) -> dict[str, Any]:
    return verb.tool.parse(verb.adapts(service, given) if isinstance(given, dict) else given)


async def _installed(service: Service, function: Callable[..., Any], /, *given: Any, **arguments: Any) -> Any:
    if (extra := service.driver.extra) and (problem := extras.missing(extra)):
        raise ToolError(problem)
    return await function(service, *given, **arguments)


async def _call(service: Service, tool: Tool, call: Call, /, **arguments: Any) -> Output:
    if tool.exposes:
        expose_to(service, call)  # an error may quote it too
    output = as_output(await _installed(service, tool.function, call, **arguments), toon=False)
    return replace(output, text=said_by(service, call, output.text)) if tool.exposes else output
