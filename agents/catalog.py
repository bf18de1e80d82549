"""The registered tools and sub-agents. It imports no models, since they check names against it."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from django.core.exceptions import PermissionDenied

from agents.schemas import for_tool
from jobs.rights import Effect

if TYPE_CHECKING:
    from django.contrib.auth.models import User

MCP_PREFIX = "mcp__"
SERVICE_TOOL = re.compile(r"http__(?P<service>.+)__(?P<verb>get|send|delete)")
SERVICE_EFFECTS: dict[str, Effect] = {"get": "read", "send": "mutate", "delete": "destructive"}

Files = Literal["read", "write"] | None


class ToolError(Exception):
    """Its message goes back to the model as the call's result."""

    facts: Mapping[str, bool] = {}  # for the result's event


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
    preview: Callable[..., str] | None = None
    opens: Callable[..., Iterable[str]] | None = None
    is_cached: Callable[..., bool] | None = None  # given the call and the arguments: it would send no request
    acts_on: Callable[..., str] | None = None  # given the arguments: the open page that sees what it chooses
    completes: Callable[..., dict[str, Any]] | None = None  # gives further arguments, from the transcript
    mutates_if: Callable[..., bool] | None = None  # given the agents and the arguments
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
    def size(self) -> int:
        """The number of characters that it adds to a request."""
        return len(self.description) + len(json.dumps(self.parameters))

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

    def current_for(self, principal: User) -> Tool:
        """Return the tool with its current settings, or raise PermissionDenied if the user may not use it."""
        for permission in self.permissions:
            if not principal.has_perm(permission):
                raise PermissionDenied(
                    f"{self.name} needs the permission {permission}, which {principal} lacks."
                )
        return self


TOOLS: dict[str, Tool] = {}
SUBAGENTS: set[str] = set()


def roles() -> list[str]:
    """The kinds of work that can each be given a model."""
    return ["default", *sorted(SUBAGENTS), "summary", "helper"]


def takes_messages(kind: str) -> bool:
    return kind == "agent" or kind in SUBAGENTS
