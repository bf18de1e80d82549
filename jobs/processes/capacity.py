"""How many heavy processes of each kind a worker runs at once, so that a burst does not swamp its machine."""

import asyncio
from typing import Literal
from weakref import WeakKeyDictionary

from django.conf import settings

Kind = Literal["commands", "browsers", "ocr", "readers"]

_places: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[tuple[str, int], asyncio.Semaphore]] = (
    WeakKeyDictionary()
)


def place_among(kind: Kind) -> asyncio.Semaphore:
    """For `async with`."""
    return places(kind, settings.AT_ONCE[kind])


def places(name: str, count: int) -> asyncio.Semaphore:
    return _places.setdefault(asyncio.get_running_loop(), {}).setdefault(
        (name, count), asyncio.Semaphore(count)
    )
