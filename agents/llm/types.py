"""The endpoint, request and reply that pass between the agent loop and a provider."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from agents.catalog import Tool
from agents.llm.overview import Cache, Overview
from agents.models.choice import Tuning
from agents.models.connection import Price, is_makers, secrets_in
from agents.models.message import Message, ToolCall
from jobs.models.budget import Usage

Json = dict[str, Any]
Part = Literal["text", "reasoning"]
Quirks = dict[str, Any]  # see agents.llm.providers.quirks

UNKNOWN_CONTEXT = 100_000
USUAL_MOST_CONTEXT = 200_000  # past which a request is slow and often dearer a token, so a user must ask
TOOL = "tool "  # how the subject of a late tool begins, in a preamble


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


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
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # the connection's own
    cloud: str = ""  # "bedrock" or "vertex", if calls are made with the host's credentials for it
    wants_x_api_key: bool = False  # its server has said so
    # Filled in by agents.llm.discovery.
    server: str = ""  # the program, if it is one that people host themselves
    context: int | None = None  # the model's, in tokens
    context_source: str = ""

    def __str__(self) -> str:
        return f"{self.connection}/{self.model}"

    @cached_property
    def is_makers(self) -> bool:
        return is_makers(self.url, self.protocol)

    @cached_property
    def is_azure(self) -> bool:
        return self.url.split("/")[2].endswith(".azure.com")

    @cached_property
    def key_header(self) -> str:
        # A gateway may pass Anthropic's own key on as it is, and Anthropic refuses that as a bearer token.
        reaches_anthropic = self.is_makers or self.is_azure or self.api_key.startswith("sk-ant-api")
        if self.protocol == "anthropic" and (reaches_anthropic or self.wants_x_api_key):
            return "X-Api-Key"
        return "api-key" if self.is_azure else "Authorization"

    @cached_property
    def own_price(self) -> Price | None:
        """The connection's. A model may be named as the console shows it, and with or without `models/`."""
        bare = self.model.removeprefix("models/")
        models = self.model, bare, f"models/{bare}"
        names = [*models, *(f"{self.connection}/{each}" for each in models)]
        return next((Price(**self.prices[name]) for name in names if name in self.prices), None)

    @cached_property
    def pricing(self) -> str:
        """What its calls have cost says nothing once this has changed."""
        return f"{self} {self.url} {self.prices}"

    @property
    def root(self) -> str:
        return self.url.removesuffix("/v1")

    @property
    def room(self) -> int:
        """The most tokens that a request may hold."""
        return self.tuning.context_tokens or min(self.context or UNKNOWN_CONTEXT, USUAL_MOST_CONTEXT)

    def masked(self, text: str) -> str:
        return masked(text, [self.api_key, *secrets_in(self.headers)])


@dataclass
class Request:
    """Each request of a conversation extends the one before, so that providers can cache it.

    What changes therefore goes at the end, as the `preamble`. That is stored with the reply, and from then on
    is sent again in its place.
    """

    instructions: str
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    late_tools: Sequence[Tool] = ()  # found during the conversation
    notes: Mapping[str, str] = field(default_factory=dict)  # what the model must have in view, by subject
    remarks: Sequence[str] = ()  # for this reply alone
    may_call: bool = True
    output_schema: Json | None = None  # that a final reply must fit
    is_repair: bool = False  # it only asks for the last reply again, in the schema's form
    cache: Cache = field(default_factory=Cache, compare=False, repr=False)
    size: int = field(default=0, init=False, compare=False, repr=False)  # once `size_of` has worked it out

    @property
    def overview(self) -> Overview:
        return self.cache.overview_of(self.messages)

    @cached_property
    def preamble(self) -> list[list[str]]:
        """Pairs of subject and text: the notes and late tools that are new or changed, and the remarks."""
        if not ((shown := self.overview.shown) or self.notes or self.late_tools or self.remarks):
            return []
        ended = {
            subject: f"The {subject} above no longer applies." for subject, text in shown.items() if text
        }
        current = ended | dict(self.notes) | {TOOL + each.name: "" for each in self.late_tools}
        news = [[subject, text] for subject, text in current.items() if shown.get(subject) != text]
        return news + [["", remark] for remark in self.remarks]


@dataclass
class Reply:
    """Filled in as the stream arrives, so that a call which is cut off still leaves a record."""

    listener: Callable[[Part, str, int], None] = lambda part, text, at: None
    heard_at: float = 0  # when the server last sent anything, by `time.monotonic`
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    opaque: Json = field(default_factory=dict)  # what this model wants back, unchanged, with its reply
    usage: Usage | None = None
    is_usage_partial: bool = False  # it was reported at the start, before the output
    accepted: bool = False  # the provider has begun to answer, and so to charge
    truncated: bool = False  # it ran into the limit on output
    traffic: list[Json] | None = None  # a list, if raw traffic is being recorded
    unannounced: dict[Part, tuple[int, list[str]]] = field(default_factory=dict)  # an offset, and the pieces

    def write(self, part: Part, text: str) -> None:
        if text:
            before = getattr(self, part)
            setattr(self, part, before + text)
            if part not in self.unannounced:
                self.unannounced[part] = len(before), []
            self.unannounced[part][1].append(text)

    def announce(self) -> None:
        """Tell the listener what has been written since it was last told."""
        for part, (at, pieces) in self.unannounced.items():
            self.listener(part, "".join(pieces), at)
        self.unannounced.clear()

    def turn_down(self) -> None:
        """The stream holds an error. If that came before any output or count, nothing is charged."""
        self.accepted = bool(self.text or self.reasoning or self.calls or self.usage)

    def note(self, direction: str, body: object) -> None:
        if self.traffic is not None:
            self.traffic.append({direction: body})
