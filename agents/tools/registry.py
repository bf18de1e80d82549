"""`@tool`: what a model may call."""

from __future__ import annotations

import inspect
import re
import typing
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, create_model

from agents.catalog import MCP_PREFIX, TOOLS, Files, NoEffect, Tool, ToolError, TryLater
from agents.tools.previews import Pin, Preview
from jobs.rights import EFFECTS, Effect, inside_run
from jobs.runs.exposure import Mark, new_mark
from jobs.schemas import Schema, parse
from jobs.threads import awaitable

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from agents.models import Conversation
    from agents.tools.toolbox import Toolbox
    from jobs.worker.attempt import Attempt

__all__ = [
    "NAME",
    "Call",
    "NoEffect",
    "Output",
    "Pin",
    "Preview",
    "Provenance",
    "ToolError",
    "TryLater",
    "arguments_for",
    "schema_of",
    "tool",
]

F = TypeVar("F", bound=Callable[..., object])
P = ParamSpec("P")

NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}")  # what every provider takes


@dataclass
class Provenance:
    """Where a call's result comes from. It is stored with the result, whether or not the call succeeds."""

    mark: Mark | None = None  # if a stranger could have written some of it
    addresses: list[str] = field(default_factory=list)  # those that a page, a search or a person gave
    may_echo: bool = True  # an exposed model may have written any of it, so only `addresses` count as given
    links: list[str] = field(default_factory=list)  # those in an upload, which stay a stranger's
    is_trusted_upload: bool = False  # so it is not as exposed as the rest of the workspace


async def _already_recorded() -> None:
    """The agent loop records a call before its tool starts."""


@dataclass(frozen=True)
class Call:
    """A tool's first argument."""

    attempt: Attempt
    conversation: Conversation
    key: str  # the same if this call is run again after a crash, and no other call's in the run
    toolbox: Toolbox
    room: int  # a result of this many characters, with a line or two about it, is shown whole
    provenance: Provenance = field(default_factory=Provenance)
    mark: Mark | None = None  # the conversation's, when the call began
    files_mark: Mark | None = None  # the workspace's
    before_sending: Callable[[], Awaitable[None]] = _already_recorded  # see `Tool.connects`
    pin: Pin = field(default_factory=Pin)  # what the tool's `pin` found

    def expose(self, by: str) -> None:
        """Say that the result holds text that a stranger could have written, and where that is from."""
        self.provenance.mark = self.provenance.mark or new_mark(by)

    @property
    def principal(self) -> User:
        return inside_run(self.attempt.run.principal)

    @property
    def subject(self) -> str:
        """The principal's customer whom this run serves, or empty. No model and no subject can choose it."""
        return self.attempt.run.subject


@dataclass(frozen=True)
class Output:
    """What a tool returns when it has images, or `facts` to keep that the model is not shown."""

    text: str
    facts: dict[str, Any] = field(default_factory=dict)
    images: list[dict[str, str]] = field(default_factory=list)


def describe(
    function: Callable[..., object],
    *,
    effect: Effect,
    permissions: Sequence[str] = (),
    preview: Callable[..., Preview | str] | None = None,
    pin: Callable[..., Awaitable[Pin]] | None = None,
    fixed: Sequence[str] = (),
    changes: Callable[[dict[str, Any]], list[str]] | None = None,
    repeatable: bool | None = None,
    timeout: float = 60,
    activity: str = "",
    opens: Callable[..., Iterable[str]] | None = None,
    is_cached: Callable[..., bool] | None = None,
    acts_on: Callable[..., str] | None = None,
    completes: Callable[..., dict[str, Any]] | None = None,
    mutates_if: Callable[..., bool] | None = None,
    at_once: Callable[..., Awaitable[object]] | None = None,
    exposes: bool = True,
    lasting: bool = False,
    private: bool = False,
    impersonal: bool = False,
    for_subjects: bool | None = None,
    files: Files = None,
    listed: bool = True,
    arguments: type[BaseModel] | None = None,
    leading: int = 1,
) -> Tool:
    """Make a tool of a function, whose first `leading` parameters are not the model's to give.

    `preview` takes the same arguments, changes nothing, and says what the call would do, for approval.
    `pin` takes them too, and looks up what the call would act on. It and `preview` then find `call.pin`.
    A person cannot correct the `fixed` arguments, from which the pin was made.
    `changes` names the thing that a call changes, so that two changes to it keep their order.
    A `repeatable` tool is run again if its worker dies in mid-call; by default, only one that reads.
    `activity` is the run's activity line meanwhile, and may name arguments in braces.
    `opens` takes the arguments without the call, and gives the web addresses that the call would open.
    `is_cached`, `acts_on` and `completes` are for Nightcrew's own tools for the web: see `Tool`.
    `mutates_if` takes the run's agents and the arguments, and says whether this call is a `mutate`.
    `at_once` is tried first, with the same arguments. It answers a call that takes no time and has no effect,
    and gives None for any other. Such a call needs no commit before it.
    A call `exposes` its conversation, whether it returns or raises. Say False only if no stranger could have
    written any of the result, or if the tool calls `call.expose` whenever one could.
    What a `lasting` tool writes reaches later conversations, so once this one is exposed it needs a person.
    A `private` tool shows the user's own things, and is not given to a conversation in a group.
    The results of an `impersonal` tool hold nothing of the user's, so they put no limit on the run's links.
    One that is not `for_subjects` is not given to a subject's run. By default a plugin's is not, nor is
    a `private` one.
    `files` says whether it reads or writes the workspace, through which exposure travels.
    One that is not `listed` is given out by code, and no agent can ask for it.
    `arguments` is a schema that stands in for the signature, for a function that takes `**arguments`.
    """
    name, description = function.__name__, inspect.getdoc(function) or ""
    if problem := _fault(function, effect, permissions):
        raise ImproperlyConfigured(f"The tool {name} {problem}.")
    arguments_type = arguments or _arguments_type(function, leading)
    built_in = listed and leading == 1 and function.__module__.partition(".")[0] in ("agents", "project")
    return Tool(
        name=name,
        description=description,
        function=awaitable(function),
        parse=partial(arguments_for, arguments_type),
        schema=partial(schema_of, arguments_type),
        effect=effect,
        permissions=permissions,
        preview=preview,
        pin=pin,
        fixed=fixed,
        changes=changes,
        repeatable=effect == "read" if repeatable is None else repeatable,
        timeout=timeout,
        activity=activity or f"Using {name}",
        opens=opens,
        is_cached=is_cached,
        acts_on=acts_on,
        completes=completes,
        mutates_if=mutates_if,
        at_once=at_once,
        exposes=exposes,
        lasting=lasting,
        private=private,
        impersonal=impersonal,
        for_subjects=(built_in or not listed) and not private if for_subjects is None else for_subjects,
        files=files,
        listed=listed,
        built_in=built_in,
        in_wildcard=built_in and effect in ("read", "local"),
    )


def _registering(
    make: Callable[Concatenate[Callable[..., object], P], Tool],
) -> Callable[P, Callable[[F], F]]:
    def tool(*_: P.args, **options: P.kwargs) -> Callable[[F], F]:
        """Register `def name(call, argument: type, ...)`, async or not, with the options of `describe`.

        Its docstring is for the model. It returns text, an `Output`, or anything that can be JSON.
        """

        def register(function: F) -> F:
            if function.__name__ in TOOLS:
                raise ImproperlyConfigured(f"The tool {function.__name__} has the name of another.")
            TOOLS[function.__name__] = make(function, *_, **options)
            return function

        return register

    return tool


tool = _registering(describe)


def _fault(function: Callable[..., object], effect: str, permissions: Sequence[str]) -> str:
    faults = {
        f"needs an ASCII name of up to 64 characters that does not begin with {MCP_PREFIX}": (
            not NAME.fullmatch(function.__name__) or function.__name__.startswith(MCP_PREFIX)
        ),
        "needs a docstring": not inspect.getdoc(function),
        "must take a Call first": not inspect.signature(function).parameters,
        f"must have one of the effects {', '.join(EFFECTS)}": effect not in EFFECTS,
        'takes its permissions as ["app.codename"]': not all("." in each for each in permissions),
    }
    return next((fault for fault, holds in faults.items() if holds), "")


def _arguments_type(function: Callable[..., object], leading: int) -> type[Schema]:
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = list(inspect.signature(function).parameters.values())[leading:]
    fields: dict[str, Any] = {
        each.name: (hints.get(each.name, Any), ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model(function.__name__, __base__=Schema, **fields)


def arguments_for(arguments_type: type[BaseModel], given: object) -> dict[str, Any]:
    parsed = parse(arguments_type, given, "arguments")
    return vars(parsed) | (parsed.__pydantic_extra__ or {})


def schema_of(arguments_type: type[BaseModel]) -> dict[str, Any]:
    """Return the JSON Schema without titles, which repeat the names and cost tokens in every request."""
    schema = arguments_type.model_json_schema()
    for part in [schema, *schema["properties"].values()]:
        part.pop("title", None)
    return schema
