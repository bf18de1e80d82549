"""The endpoint, request and reply that pass between the agent loop and a provider."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from agents.catalog import Tool
from agents.models.choice import Tuning
from agents.models.message import Message, ToolCall
from jobs.models.budget import Usage

Json = dict[str, Any]


@dataclass(frozen=True)
class Endpoint:
    connection: str
    url: str
    model: str
    api_key: str = field(repr=False)
    prices: Json = field(default_factory=dict)
    protocol: str = "chat_completions"
    tuning: Tuning = field(default_factory=Tuning)
    max_calls: int | None = None

    def __str__(self) -> str:
        return f"{self.connection}/{self.model}"

    def masked(self, text: str) -> str:
        return text.replace(self.api_key, "***") if self.api_key else text


@dataclass(frozen=True)
class Request:
    """Only `trailer` changes from step to step. It goes last, so that providers can cache the rest."""

    instructions: str
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    trailer: str = ""
    may_call: bool = True


@dataclass
class Reply:
    """Filled in as the stream arrives, so that a call which is cut off still leaves a record."""

    listener: Callable[[Literal["text", "reasoning"], str], None] = lambda part, text: None
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    opaque: Json = field(default_factory=dict)  # what this model wants back, unchanged, with its reply
    usage: Usage | None = None
    accepted: bool = False  # the provider has begun to answer, and so to charge
    truncated: bool = False  # it ran into the limit on output
    traffic: list[Json] | None = None  # a list, if raw traffic is being recorded

    def write(self, part: Literal["text", "reasoning"], text: str) -> None:
        if text:
            setattr(self, part, getattr(self, part) + text)
            self.listener(part, text)

    def note(self, direction: str, body: object) -> None:
        if self.traffic is not None:
            self.traffic.append({direction: body})


class Provider(Protocol):
    """A module that speaks one protocol. `quirks` are those of `agents.llm.providers.quirks`."""

    async def complete(
        self, endpoint: Endpoint, request: Request, quirks: Set[str], reply: Reply
    ) -> None: ...

    async def list_models(self, endpoint: Endpoint) -> list[str]: ...
