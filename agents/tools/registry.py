"""`@tool`: what a model may call."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from django.core.exceptions import ImproperlyConfigured
from pydantic import create_model

from jobs.schemas import Schema

if TYPE_CHECKING:
    from agents.models import Conversation
    from jobs.worker.attempt import Attempt

Effect = Literal["read", "local"]


@dataclass(frozen=True)
class Call:
    """A tool's first argument."""

    attempt: Attempt
    conversation: Conversation
    key: str  # the same if this call is run again after a crash, and no other call's in the run


@dataclass(frozen=True)
class Output:
    """What a tool returns when it has images, or `facts` to keep that the model is not shown."""

    text: str
    facts: dict[str, Any] = field(default_factory=dict)
    images: list[dict[str, str]] = field(default_factory=list)


class ToolError(Exception):
    """Its message goes back to the model as the call's result."""


Function = Callable[..., Awaitable[object]]
F = TypeVar("F", bound=Function)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    function: Function
    arguments_type: type[Schema]
    parameters: dict[str, Any]
    effect: Effect
    repeatable: bool
    timeout: float
    activity: str
    listed: bool

    @property
    def built_in(self) -> bool:
        return self.listed and self.function.__module__.startswith("agents.")


TOOLS: dict[str, Tool] = {}


def tool(
    *,
    effect: Effect,
    repeatable: bool | None = None,
    timeout: float = 60,
    activity: str = "",
    listed: bool = True,
) -> Callable[[F], F]:
    """Register `async def name(call, argument: type, ...)`. Its docstring is for the model.

    It returns text, an `Output`, or anything that can be JSON.

    A `repeatable` tool is run again if its worker dies in mid-call; by default, only one that reads.
    `activity` is the run's activity line meanwhile, and may name arguments in braces.
    One that is not `listed` is given out by code, and no agent can ask for it.
    """

    def register(function: F) -> F:
        name, description = function.__name__, inspect.getdoc(function)
        if name in TOOLS:
            raise ImproperlyConfigured(f"Two tools are named {name!r}.")
        is_async = inspect.iscoroutinefunction(function)
        if not (description and is_async):
            raise ImproperlyConfigured(f"The tool {name} must be an `async def` with a docstring.")
        if effect not in typing.get_args(Effect):
            raise ImproperlyConfigured(f"The effect of {name} must be one of {typing.get_args(Effect)}.")
        arguments_type = _arguments_type(function)
        TOOLS[name] = Tool(
            name=name,
            description=description,
            function=function,
            arguments_type=arguments_type,
            parameters=arguments_type.model_json_schema(),
            effect=effect,
            repeatable=effect == "read" if repeatable is None else repeatable,
            timeout=timeout,
            activity=activity or f"Using {name}",
            listed=listed,
        )
        return function

    return register


def _arguments_type(function: Function) -> type[Schema]:
    hints = typing.get_type_hints(function, include_extras=True)
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {
        each.name: (hints.get(each.name, Any), ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model(function.__name__, __base__=Schema, **fields)
