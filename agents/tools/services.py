"""A registered service as three tools: one that reads, one that changes and one that deletes."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from agents.catalog import SERVICE_EFFECTS, NoEffect, OutcomeUnknown, Tool, ToolError, TryLater
from agents.tools.idempotency import key_for
from agents.tools.registry import Call, arguments_for, schema_of
from agents.tools.results import quoted
from agents.tools.rights import Rights
from jobs.models import Service
from jobs.network import asks_to_wait, is_turned_away, retry_after
from jobs.schemas import Schema
from jobs.services import http
from jobs.worker import database

NO_VERDICT = (302, 502, 504, 520, 524)  # 302 often follows a success, and a gateway cannot know
MAY_HAVE_ACTED = "It may have taken effect, outcome unknown. Check before you repeat it."

Path = Annotated[str, AfterValidator(http.checked_path), Field(description="After the base URL: /issues/7")]
Value = str | bool | int | float


class Get(Schema):
    path: Path
    query: dict[str, Value | list[Value]] | None = None

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        http.checked_path(_with_query(self.path, self.query))
        return self


class Send(Schema):
    method: Annotated[Literal["POST", "PUT", "PATCH"], BeforeValidator(lambda given: str(given).upper())]
    path: Path
    body: dict[str, Any] | list[Any] | None = Field(default=None, description="Sent as JSON.")

    @model_validator(mode="after")
    def _refuse_override(self) -> Self:
        if isinstance(self.body, dict) and "_method" in self.body:
            raise ValueError("The body may not override the method")
        return self


class Delete(Schema):
    path: Path


VERBS: dict[str, tuple[type[Schema], str]] = {
    "get": (Get, "Read from the service {} with GET."),
    "send": (Send, "Change something in the service {}."),
    "delete": (Delete, "Delete something in the service {}, for good."),
}


@dataclass(frozen=True, kw_only=True)
class ServiceTool(Tool):
    service: Service
    verb: str

    @property
    def is_restricted(self) -> bool:
        return True

    def current_for(self, principal: User) -> "ServiceTool":
        service = Service.objects.usable_by(principal).filter(pk=self.service.pk).first()
        if service is None:
            raise PermissionDenied(f"{principal} may not use the service {self.service}.")
        return _as_tool(service, self.verb)


def tools_of_services(rights: Rights) -> tuple[list[Tool], list[Tool]]:
    """Return the tools that the run may use, and all those of the services that its agent names."""
    named = Service.objects.filter(name__in=rights.agents[0].services).order_by("name")
    usable, tools = (
        set(named.usable_by(rights.principal)),
        [_as_tool(each, verb) for each in named for verb in VERBS],
    )
    return [each for each in tools if each.service in usable and rights.allows(each)], list(tools)


def _as_tool(service: Service, verb: str) -> ServiceTool:
    arguments, description = VERBS[verb]
    return ServiceTool(
        exposes=False,  # `_call` does, if a service that is not trusted answers
        name=f"http__{service}__{verb}",
        description=f"{description.format(service)} Its key is added for you. {service.description}".strip(),
        function=partial(_call, service, verb),
        preview=partial(_preview, service, verb),
        parse=partial(_parse, service, arguments),
        schema=partial(schema_of, arguments),
        effect=SERVICE_EFFECTS[verb],
        repeatable=verb == "get",
        connects=True,
        timeout=service.timeout,
        activity=f"Calling {service}: {{path}}",
        service=service,
        verb=verb,
    )


def _parse(service: Service, arguments: type[Schema], given: Any) -> dict[str, Any]:
    """Answers give whole addresses, as for their next page. A grant sees only the path."""
    address = given.get("path") if isinstance(given, dict) else None
    if isinstance(address, str) and (path := http.path_within(service, address)) is not None:
        given = given | {"path": path}
    return arguments_for(arguments, given)


def _with_query(path: str, query: dict[str, Any] | None) -> str:
    pairs = [
        (name, each if isinstance(each, str) else json.dumps(each))
        for name, value in (query or {}).items()
        for each in (value if isinstance(value, list) else [value])
    ]
    return f"{path}{'&' if '?' in path else '?'}{urlencode(pairs)}" if pairs else path


def _preview(service: Service, verb: str, call: Call, path: str, method: str = "", body: Any = None) -> str:
    content = "" if body is None else json.dumps(body, indent=2, ensure_ascii=False, sort_keys=True)
    return f"{method or verb.upper()} {http.url_for(service, path)}\n{content}".strip()


async def _call(
    service: Service, verb: str, call: Call, path: str, query: Any = None, method: str = "", body: Any = None
) -> str:
    is_change, method, path = verb != "get", method or verb.upper(), _with_query(path, query)
    key = await database.query(key_for, call.attempt.run, call.key, [method, path, body]) if is_change else ""
    try:
        answer = await http.call(service, method, path, body, key, call.before_sending)
    except http.Unanswered as error:
        if not error.was_sent:
            raise TryLater(str(error)) from None
        raise (OutcomeUnknown(f"{error} {MAY_HAVE_ACTED}") if is_change else ToolError(error)) from None
    if not service.trusted:
        call.expose(f"the service {service}")
    text = answer.text if service.trusted else quoted(answer.text)
    if answer.status < 300 or (is_change and answer.status == 303):  # which says where to see the outcome
        return text
    remark = " Its redirect was not followed." if answer.status < 400 else ""
    problem = f"{service} answered HTTP {answer.status}.{remark}"
    if asks_to_wait(answer.status, answer.headers):
        raise TryLater(f"{problem}\n{text}", retry_after(answer.headers))
    if is_change and answer.status in NO_VERDICT:
        raise OutcomeUnknown(f"{problem} {MAY_HAVE_ACTED}\n{text}")
    raise (NoEffect if is_turned_away(answer.status) else ToolError)(f"{problem}\n{text}")
