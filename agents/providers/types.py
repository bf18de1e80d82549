"""What the loop and a provider say to each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

from jobs.models.run import Usage

if TYPE_CHECKING:
    from agents.models import Message
    from agents.tools.registry import Tool


@dataclass(frozen=True)
class Endpoint:
    connection: str
    url: str
    model: str
    api_key: str = field(repr=False)
    prices: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.connection}/{self.model}"


class ToolCall(TypedDict):
    id: str
    tool: str
    arguments: str  # as the model wrote them, which may not be JSON


@dataclass(frozen=True)
class Request:
    """Each step's begins as the last one did, so that providers can cache it."""

    instructions: str
    tools: Sequence[Tool]
    messages: Sequence[Message]


@dataclass
class Reply:
    """Filled in as the stream arrives, so that a call which is cut off still leaves a record."""

    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    usage: Usage | None = None
    accepted: bool = False  # the provider has begun to answer, and so to charge


class ProviderError(Exception):
    def __init__(self, message: str, *, passing: bool, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.passing, self.retry_after = passing, retry_after
