"""The registered tools and sub-agents. It imports no models, since they check names against it."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from django.core.exceptions import PermissionDenied

from agents.schemas import for_model, for_tool
from jobs.rights import Effect

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from jobs.models import Service

MCP_PREFIX = "mcp__"
SERVICE_TOOL = re.compile(r"(?P<kind>[a-z0-9]+)__(?P<service>.+)__(?P<verb>.+)")

Files = Literal["read", "write"] | None


class ToolError(Exception):
    """Its message goes back to the model as the call's result. People are not shown the `aside` after it."""

    facts: Mapping[str, bool] = {}  # for the result's event
    aside = ""

    def __init__(self, *args: object, aside: str = "") -> None:
        super().__init__(*args)
        self.aside = aside


class OutcomeUnknown(ToolError):
    """The call may have taken effect."""

    facts: Mapping[str, bool] = {"unknown": True}


class NoEffect(ToolError):
    """The call has certainly changed nothing, so a person may retry an approved one."""

    facts: Mapping[str, bool] = {"no_effect": True}


class TryLater(NoEffect):
    """The call could not be sent, or was told to wait. An approved one waits, and is made again.

    The message's first line says why it waits, and must hold nothing that a stranger wrote.
    """

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after

    @property
    def reason(self) -> str:
        return str(self).partition("\n")[0]


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    function: Callable[..., Awaitable[object]]
    parse: Callable[[object], dict[str, Any]]
    schema: Callable[[], dict[str, Any]]
    effect: Effect
    repeatable: bool
    timeout: float
    activity: str
    permissions: Sequence[str] = ()
    preview: Callable[..., Any] | None = None  # it gives a `Preview`, or just its text
    pin: Callable[..., Awaitable[Any]] | None = None  # it gives a `Pin`
    fixed: Sequence[str] = ()  # arguments that a person cannot correct, since the pin was made from them
    changes: Callable[[dict[str, Any]], list[str]] | None = None  # see `changed_by`
    opens: Callable[..., Iterable[str]] | None = None
    is_cached: Callable[..., bool] | None = None  # given the call and the arguments: it would send no request
    acts_on: Callable[..., str] | None = None  # given the arguments: the open page that sees what it chooses
    completes: Callable[..., dict[str, Any]] | None = None  # gives further arguments, from the transcript
    mutates_if: Callable[..., bool] | None = None  # given the agents and the arguments
    at_once: Callable[..., Awaitable[object]] | None = None  # answers an instant read, or gives None
    connects: bool = False  # it awaits `call.before_sending()` between connecting and sending
    exposes: bool = True
    lasting: bool = False
    private: bool = False
    impersonal: bool = False
    for_subjects: bool = True
    files: Files = None
    listed: bool = True
    built_in: bool = False
    in_wildcard: bool = False  # "*" gives it: it is built in, and harmless

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return for_tool(self.schema())

    @cached_property
    def sent_parameters(self) -> dict[str, Any]:
        return for_model(self.parameters)

    @cached_property
    def size(self) -> int:
        """The number of characters that it adds to a request."""
        return len(self.description) + len(json.dumps(self.sent_parameters))

    @property
    def references(self) -> list[str]:
        """The entries in an agent's `tools` that match this tool, starting with its own name."""
        return [self.name, "*"] if self.in_wildcard else [self.name]

    @property
    def target(self) -> str:
        """Where a call goes, if its preview does not say and an operator can change that."""
        return ""

    @property
    def is_harmless(self) -> bool:
        return self.effect in ("read", "local")

    @property
    def is_restricted(self) -> bool:
        """Whether `current_for` has anything to look up."""
        return bool(self.permissions)

    def completed(self, call: object, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments with what the transcript adds to them. This may query the database."""
        return arguments | self.completes(call, **arguments) if self.completes else arguments

    def for_call(self, agents: Sequence[object], arguments: dict[str, Any], may_last: bool) -> Tool:
        """Return the tool with the effect that this call has. An exposed or dry run's writes may not last."""
        mutates = (self.lasting and not may_last) or (
            self.mutates_if and self.mutates_if(agents, **arguments)
        )
        return replace(self, effect="mutate") if mutates else self

    def with_warnings(self, warnings: Sequence[str]) -> Tool:
        """A call that its pin warns of always needs a person, as a destructive one does."""
        return replace(self, effect="destructive") if warnings else self

    def current_for(self, principal: User) -> Tool:
        """Return the tool with its current settings, or raise PermissionDenied if the user may not use it."""
        for permission in self.permissions:
            if not principal.has_perm(permission):
                raise PermissionDenied(
                    f"{self.name} needs the permission {permission}, which {principal} lacks."
                )
        return self


@dataclass(frozen=True)
class Verb:
    """A tool that every service of one kind has. Its functions take the service first."""

    tool: Tool
    applies: Callable[[Service], bool]
    adapts: Callable[[Service, dict[str, Any]], dict[str, Any]]
    effect_of: Callable[..., Effect] | None = None


class ServiceReference(NamedTuple):
    kind: str
    service: str
    verb: Verb


TOOLS: dict[str, Tool] = {}
VERBS: dict[str, dict[str, Verb]] = {}  # by kind of service, and by name
SUBAGENTS: set[str] = set()


def service_reference(name: str) -> ServiceReference | None:
    """Take apart the name of a service's tool, whether or not the service exists."""
    found = SERVICE_TOOL.fullmatch(name)
    verb = VERBS.get(found["kind"], {}).get(found["verb"]) if found else None
    return ServiceReference(found["kind"], found["service"], verb) if found and verb else None


def declared(reference: str) -> Tool | None:
    """Return the tool as its code declares it. None for an MCP tool, which only its server can describe."""
    found = service_reference(reference)
    return TOOLS.get(reference) or (found.verb.tool if found else None)


def changed_by(reference: str, arguments: dict[str, Any]) -> list[str]:
    """Name the thing that a call changes, from the general to the particular. An empty list is anything.

    `arguments` are as the model wrote them.
    """
    tool, found = declared(reference), service_reference(reference)
    return [*([found.service] if found else []), *(tool.changes(arguments) if tool and tool.changes else [])]


def roles() -> list[str]:
    """The kinds of work that can each be given a model."""
    return ["default", *sorted(SUBAGENTS), "summary", "helper"]


def takes_messages(kind: str) -> bool:
    return kind == "agent" or kind in SUBAGENTS
