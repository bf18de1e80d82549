"""Commit notices (nudges) and token deltas for those watching a guard's runs. They may be lost."""

import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from jobs.live.courier import Courier
from jobs.live.pubsub import pubsub

logger = logging.getLogger(__name__)

# Keeps a packet within the smallest datagram limit, macOS's 2 kB, whatever the characters.
DELTA_LENGTH = 128


class Delta(NamedTuple):
    run: str
    step: int  # grows with each stored step of the run, so that a late delta can be recognised
    text: str
    part: str  # "text" or "reasoning"


Watcher = Callable[[Delta | None], object]

_watchers: defaultdict[str, set[Watcher]] = defaultdict(set)
_watchers_lock = threading.Lock()


def nudge(guard: UUID) -> None:
    courier.send((guard, None))


def send_delta(guard: UUID, delta: Delta) -> None:
    courier.send((guard, delta))


def broadcast(items: list[tuple[UUID, Delta | None]]) -> None:
    pubsub().publish([json.dumps([str(guard), delta]).encode() for guard, delta in _joined(items)])


def _joined(items: list[tuple[UUID, Delta | None]]) -> Iterator[tuple[UUID, Delta | None]]:
    """Merge consecutive deltas of the same step and part, then split them to fit in packets."""
    for (guard, kind), group in groupby(
        items, lambda item: (item[0], item[1] and (item[1][:2], item[1].part))
    ):
        deltas = [delta for _, delta in group if delta]
        text = "".join(delta.text for delta in deltas)
        if not kind:
            yield guard, None
        for start in range(0, len(text), DELTA_LENGTH):
            yield guard, deltas[0]._replace(text=text[start : start + DELTA_LENGTH])


courier = Courier(broadcast, rest=0.04)


@contextmanager
def watching(guard: UUID, watcher: Watcher) -> Iterator[None]:
    """Call `watcher`, from another thread, with each delta, and with None for each commit."""
    with _watchers_lock:
        start_listening()
        _watchers[str(guard)].add(watcher)
    try:
        yield
    finally:
        with _watchers_lock:
            _watchers[str(guard)].discard(watcher)
            if not _watchers[str(guard)]:
                del _watchers[str(guard)]


@cache
def start_listening() -> None:
    threading.Thread(target=_listen, name="live", daemon=True).start()


def _listen() -> None:
    while True:
        try:
            for packet in pubsub().subscribe():
                guard, delta = json.loads(packet)
                with _watchers_lock:
                    for watcher in _watchers.get(guard, ()):
                        watcher(delta and Delta(*delta))
        except Exception as error:
            logger.warning("Live updates are cut off, so watchers poll meanwhile: %r", error)
            time.sleep(1)
