"""Following runs as they go on: their deltas as they come, and when to look at the database again."""

import asyncio
import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from uuid import UUID

from django.db import connection

from jobs.db.outages import is_outage
from jobs.live import updates

POLL_SECONDS = 1  # nudges may be lost, so whoever waits for one also looks this often
DELTAS_KEPT = 10_000


class Watch:
    """Keeps a guard's deltas and nudges, in order, from when it is made until it is closed.

    A follower takes the `deltas`, looks at the database if it `should_look`, waits, and begins again.
    """

    def __init__(
        self,
        guard: UUID,
        *,
        look_seconds: float = POLL_SECONDS,
        wants_deltas: bool = True,
        drafts_of: Iterable[str] = (),
    ) -> None:
        self._look_seconds, self._wants_deltas = look_seconds, wants_deltas
        self._next_look = -math.inf
        self._news: deque[updates.Delta | None] = deque(maxlen=DELTAS_KEPT)  # None is a nudge
        self._changed = threading.Condition()
        self._wake_loop: Callable[[], object] | None = None
        self._held = contextlib.ExitStack()
        self.drafts = self._held.enter_context(updates.watching(guard, self._receive, drafts_of))

    def close(self) -> None:
        self._held.close()

    def deltas(self) -> list[updates.Delta]:
        """Take those that have come before the next nudge."""
        taken = []
        with self._changed:
            while self._news and (delta := self._news[0]):
                taken.append(delta)
                self._news.popleft()
        return taken

    def should_look(self) -> bool:
        """True at first, once for each row of nudges, and when there has been none for a while."""
        with self._changed:
            while self._news and self._news[0] is None:
                self._news.popleft()
                self._next_look = -math.inf
        if is_due := time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + self._look_seconds
        return is_due

    def wait(self, most: float = POLL_SECONDS) -> None:
        """Block until there is news or a look is due."""
        with self._changed:
            self._changed.wait_for(lambda: self._news, self._patience(most))

    async def wait_async(self, most: float = POLL_SECONDS) -> None:
        arrived, loop = asyncio.Event(), asyncio.get_running_loop()
        with self._changed:
            if self._news:
                return
            self._wake_loop = lambda: loop.call_soon_threadsafe(arrived.set)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._patience(most)):
                    await arrived.wait()
        finally:
            with self._changed:  # the loop may be closed next
                self._wake_loop = None

    def _patience(self, most: float) -> float:
        return max(0, min(most, self._next_look - time.monotonic()))

    def _receive(self, delta: updates.Delta | None) -> None:
        if delta and not self._wants_deltas:
            return
        with self._changed:
            self._news.append(delta)
            self._changed.notify()
            if self._wake_loop:
                self._wake_loop()


@contextlib.contextmanager
def looking() -> Iterator[None]:
    """For one look at the database. An outage only cuts it short, and no connection is held afterwards."""
    try:
        yield
    except Exception as error:
        if not is_outage(error):
            raise
    finally:
        connection.close()
