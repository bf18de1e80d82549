"""How many tokens messages hold, roughly, and which of them fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter

from agents.catalog import Tool
from agents.llm.overview import bytes_in, size_in_bytes
from agents.llm.types import Request
from agents.models import Message
from jobs.text.excerpts import head_and_tail

BYTES_A_TOKEN = 4  # of UTF-8, which holds across scripts far better than a count of characters
TEMPLATE_TOKENS = 100  # that a server may put around any request

_size_of_tool: Callable[[Tool], int] = attrgetter("size")


def tokens_in(messages: Sequence[Message]) -> int:
    return sum(map(size_in_bytes, messages)) // BYTES_A_TOKEN


def size_of(request: Request) -> int:
    """Estimate the request's size in tokens."""
    if not request.size:
        size = _bytes_of_overhead(request) + sum(bytes_in(text) for _, text in request.preamble)
        request.size = size // BYTES_A_TOKEN + request.overview.size // BYTES_A_TOKEN
    return request.size


def overhead_of(request: Request) -> int:
    """Estimate the tokens of its instructions and tools."""
    return _bytes_of_overhead(request) // BYTES_A_TOKEN


def _bytes_of_overhead(request: Request) -> int:
    return bytes_in(request.instructions) + sum(map(_size_of_tool, [*request.tools, *request.late_tools]))


def ratio_of(counted: int, request: Request) -> float:
    """Return what to multiply estimates by, given a server's count. No token is shorter than a byte."""
    return round(min(max(1, counted / (size_of(request) + TEMPLATE_TOKENS)), BYTES_A_TOKEN), 3)


def cut_to(text: str, tokens: float) -> str:
    """Cut out the middle, if need be."""
    return head_and_tail(text, int(tokens * BYTES_A_TOKEN * len(text) / (bytes_in(text) or 1)))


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
