"""What a request needs to know of its messages, carried from step to step so that each is looked at once.

A message does not change once it has been in a request: `Message.reworded` makes a copy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import is_
from typing import TypeVar

from agents.models.message import Message

T = TypeVar("T")

BYTES_AN_IMAGE = 6000  # of text that would take as many tokens


def bytes_in(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def derived(message: Message, name: str, make: Callable[[Message], T]) -> T:
    """Make this form of the message only once, and not at every step."""
    forms: dict[object, T] = vars(message).setdefault("derived", {})
    if name not in forms:
        forms[name] = make(message)
    return forms[name]


def size_in_bytes(message: Message) -> int:
    return derived(message, "size", _size)


def _size(message: Message) -> int:
    size = 20 + bytes_in(message.text) + BYTES_AN_IMAGE * len(message.images)
    for call in message.calls:
        size += bytes_in(call["arguments"])
    for _, text in message.preamble:
        size += bytes_in(text)
    return size


def is_sent(message: Message) -> bool:
    """Servers refuse a history with an empty reply."""
    return not message.is_final or bool(message.text.strip())


@dataclass(frozen=True)
class Serialised:
    """A request's first messages, as the items of a JSON array."""

    basis: object = None  # all that their form depends on, besides themselves
    count: int = 0
    json: bytes = b""
    roles: frozenset[str | None] = frozenset()
    late_tools: frozenset[str] = frozenset()  # the subjects of those that are placed among them


@dataclass
class Overview:
    messages: tuple[Message, ...] = ()
    size: int = 0  # in bytes
    call_ids: set[str] = field(default_factory=set)
    shown: dict[str, str] = field(default_factory=dict)  # the preambles' latest text on each subject
    with_images: list[int] = field(default_factory=list)  # indexes
    token_ratio: float = 1  # the latest that is known
    after_replies: list[int] = field(default_factory=list)  # indexes, where no protocol joins two messages
    serialised: Serialised = Serialised()

    def extend_to(self, messages: tuple[Message, ...]) -> None:
        for at in range(len(self.messages), len(messages)):
            message = messages[at]
            self.size += size_in_bytes(message)
            for call in message.calls:
                self.call_ids.add(call["id"])
            if message.preamble:
                self.shown.update(pair for pair in message.preamble if pair[0])
            self.with_images += [at] if message.images else []
            self.token_ratio = message.token_ratio if message.token_ratio != 1 else self.token_ratio
            if at and not _is_reply(message) and _is_reply(before := messages[at - 1]) and is_sent(before):
                self.after_replies.append(at)
        self.messages = messages


def _is_reply(message: Message) -> bool:
    return message.role == Message.Role.ASSISTANT


class Cache:
    """Requests that follow one another share one. It starts afresh unless the messages extend the last."""

    def __init__(self) -> None:
        self._latest = Overview()

    @cached_property
    def for_fitted_images(self) -> "Cache":
        return Cache()

    def overview_of(self, messages: Sequence[Message]) -> Overview:
        """The result holds until the next call."""
        known, messages = self._latest.messages, tuple(messages)
        if messages is not known:
            # By identity, since a reworded copy equals its original.
            if len(known) > len(messages) or not all(map(is_, known, messages)):
                self._latest = Overview()
            self._latest.extend_to(messages)
        return self._latest
