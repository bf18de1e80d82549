"""Fitting a request's images to Anthropic's limits, and to the number that a server has said it takes."""

import base64
import hashlib
from collections import OrderedDict
from dataclasses import replace
from functools import partial

from agents.isolation.images import Image, longest_side, scaled_down
from agents.isolation.readers import Unreadable
from agents.llm.overview import derived
from agents.llm.types import Quirks, Request
from agents.models import Message

MAX_SIDE = 8000
MANY, MAX_SIDE_AMONG_MANY = 20, 2000
MAX_IMAGES, MAX_CHARACTERS = 100, 28_000_000  # in base64, within a request of 32 MB
LEFT_OUT_TOGETHER = 0.2  # of the most that fit, since each change to an old message misses the cache
SCALED_KEPT = 64

_scaled: OrderedDict[tuple[bytes, int], Image | None] = OrderedDict()


async def with_images_fitted(request: Request, quirks: Quirks) -> Request:
    """Scale down the images that are too large. If there are too many, leave out the oldest."""
    if not (indexes := request.overview.with_images[::-1]):
        return request
    fitted = list(request.messages)
    count = sum(len(fitted[at].images) for at in indexes)
    most = min(MAX_IMAGES, quirks.get("max_images", MAX_IMAGES))
    side = MAX_SIDE if min(count, most) <= MANY else MAX_SIDE_AMONG_MANY
    together = max(1, int(most * LEFT_OUT_TOGETHER))
    places = most - (most - count) % together if count > most else count
    characters = MAX_CHARACTERS
    for at in indexes:
        message = await _scaled_to(side, fitted[at]) if places > 0 else fitted[at]
        if 0 < places < len(message.images):
            message = derived(message, f"last {places} images", partial(_with_last, places))
        places -= len(message.images)
        characters -= sum(len(each["data"]) for each in message.images)
        fitted[at] = message if min(places, characters) >= 0 else derived(message, "bare", _without_images)
    return replace(request, messages=tuple(fitted), cache=request.cache.for_fitted_images)


def _with_last(count: int, message: Message) -> Message:
    return _with(message, message.images[-count:])


def _without_images(message: Message) -> Message:
    return _with(message, [])


async def _scaled_to(side: int, message: Message) -> Message:
    if side not in message.derived:
        images = [await _within(side, each) for each in message.images]
        message.derived[side] = (
            None if images == message.images else _with(message, list(filter(None, images)))
        )
    scaled: Message | None = message.derived[side]
    return scaled or message


async def _within(side: int, image: Image) -> Image | None:
    content = base64.b64decode(image["data"])
    if longest_side(content) <= side:
        return image
    if (key := (hashlib.sha256(content).digest(), side)) not in _scaled:
        try:
            _scaled[key] = await scaled_down(content, side)
        except Unreadable:
            _scaled[key] = None
    found = _scaled[key]
    while len(_scaled) > SCALED_KEPT:
        _scaled.popitem(last=False)
    return found


def _with(message: Message, images: list[Image]) -> Message:
    lost = len(message.images) - len(images)
    note = f"\n[{lost} image(s) left out: too many or too large for a request. Say so.]" if lost else ""
    return message.reworded(message.text + note, images=images)
