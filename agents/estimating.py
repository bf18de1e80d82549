"""How many tokens a request holds, roughly, with no tokenizer."""

from collections.abc import Sequence

from agents.models import Message
from agents.providers.types import Request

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
    """In tokens, roughly."""
    characters = len(request.instructions) + len(request.trailer) + sum(tool.size for tool in request.tools)
    return characters // CHARACTERS_A_TOKEN + tokens_in(request.messages)
