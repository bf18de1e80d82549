"""How many tokens messages hold, roughly, and which of them fit."""

from collections.abc import Iterable, Iterator, Sequence

from agents.llm.types import Request
from agents.models import Message

CHARACTERS_A_TOKEN = 4
TOKENS_AN_IMAGE = 1500


def tokens_in(messages: Sequence[Message]) -> int:
    return sum(each.derived.get("size") or _size(each) for each in messages) // CHARACTERS_A_TOKEN


def _size(message: Message) -> int:
    calls = sum(len(call["arguments"]) for call in message.calls)
    images = CHARACTERS_A_TOKEN * TOKENS_AN_IMAGE * len(message.images)
    message.derived["size"] = size = 20 + len(message.text) + calls + images
    return size


def size_of(request: Request) -> int:
    """Estimate the request's size in tokens."""
    characters = len(request.instructions) + len(request.trailer) + sum(tool.size for tool in request.tools)
    return characters // CHARACTERS_A_TOKEN + tokens_in(request.messages)


def exchanges(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """Group the messages into exchanges: each is a message with the results of its tool calls."""
    exchange: list[Message] = []
    for message in messages:
        if exchange and not message.answers:
            yield exchange
            exchange = []
        exchange.append(message)
    if exchange:
        yield exchange


def recent(messages: Sequence[Message], tokens: float) -> list[Message]:
    """The latest exchanges that fit, and in any case the last."""
    kept: list[Message] = []
    for exchange in reversed(list(exchanges(messages))):
        tokens -= tokens_in(exchange)
        if kept and tokens < 0:
            break
        kept[:0] = exchange
    return kept
