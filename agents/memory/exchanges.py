"""A transcript is only ever cut between exchanges, so that no call is parted from its result."""

from collections.abc import Iterable, Iterator, Sequence

from agents.estimating import tokens_in
from agents.models import Message


def exchanges(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """Each is a message, with the results of its calls."""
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
