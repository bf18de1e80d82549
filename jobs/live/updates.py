"""Commit notices (nudges) and token deltas for those watching a guard's runs. They may be lost."""

import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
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
DRAFTS_KEPT = 500


class Delta(NamedTuple):
    run: str
    step: int  # grows with each stored step of the run, so that a late delta can be recognised
    text: str
    part: str  # "text" or "reasoning"
    at: int = 0  # the characters of that part that came before it

    def follows_a_gap(self, earlier: "Delta | None") -> bool:
        """Whether text has been lost between the two. A delta that begins a text again follows nothing."""
        is_same_text = earlier and (self.run, self.step, self.part) == (
            earlier.run,
            earlier.step,
            earlier.part,
        )
        return bool(earlier and is_same_text and self.at not in (0, earlier.at + len(earlier.text)))


Watcher = Callable[[Delta | None], object]

_watchers: defaultdict[str, set[Watcher]] = defaultdict(set)
_watchers_lock = threading.Lock()
_drafts: dict[str, Delta] = {}  # by run: what this process has heard of its latest reply, up to any gap


def nudge(guard: UUID) -> None:
    courier.send((guard, None))


def send_delta(guard: UUID, delta: Delta) -> None:
    courier.send((guard, delta))


def broadcast(items: list[tuple[UUID, Delta | None]]) -> None:
    pubsub().publish([json.dumps([str(guard), delta]).encode() for guard, delta in _joined(items)])


def _joined(items: list[tuple[UUID, Delta | None]]) -> Iterator[tuple[UUID, Delta | None]]:
    """Merge a guard's consecutive nudges, and deltas of one step and part. Split those to fit in packets."""
    for (guard, kind), group in groupby(
        sorted(items, key=lambda item: item[0].int),
        lambda item: (item[0], item[1] and (item[1][:2], item[1].part)),
    ):
        deltas = [delta for _, delta in group if delta]
        text = "".join(delta.text for delta in deltas)
        if not kind:
            yield guard, None
        for start in range(0, len(text), DELTA_LENGTH):
            yield guard, deltas[0]._replace(text=text[start : start + DELTA_LENGTH], at=deltas[0].at + start)


courier = Courier(broadcast, rest=0.04)


@contextmanager
def watching(guard: UUID, watcher: Watcher, runs: Iterable[str] = ()) -> Iterator[list[Delta]]:
    """Call `watcher`, from another thread, with each delta, and with None for each commit.

    Give what these runs' replies had come to before the first of those deltas.
    """
    with _watchers_lock:
        start_listening()
        _watchers[str(guard)].add(watcher)
        drafts = [_drafts[run] for run in runs if run in _drafts]
    try:
        yield drafts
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
                guard, fields = json.loads(packet)
                _hear(guard, fields and Delta(*fields))
        except Exception as error:
            logger.warning("Live updates are cut off, so watchers poll meanwhile: %r", error)
            time.sleep(1)


def _hear(guard: str, delta: Delta | None) -> None:
    with _watchers_lock:
        if delta and delta.part == "text":
            _extend_draft(delta)
        for watcher in _watchers.get(guard, ()):
            watcher(delta)


def _extend_draft(delta: Delta) -> None:
    earlier = _drafts.pop(delta.run, None)
    if earlier and delta.at and earlier.step == delta.step:
        delta = earlier if delta.follows_a_gap(earlier) else earlier._replace(text=earlier.text + delta.text)
    _drafts[delta.run] = delta
    if len(_drafts) > DRAFTS_KEPT:
        del _drafts[next(iter(_drafts))]
