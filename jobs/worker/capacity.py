"""How many heavy things of each kind one worker does at once, so that a burst does not swamp its machine.

`jobs.broker.places` keeps whole runs in the queue. These limits are for a step in the middle of a run.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from django.utils import timezone

from jobs.broker.places import waiting_for, within_share
from jobs.conf import conf
from jobs.models import Run
from jobs.worker.attempt import Attempt

Kind = Literal["commands", "browsers", "ocr", "readers"]

QUIET_SECONDS = 1.0  # a shorter wait is not worth two writes

CONNECTIONS_A_PROXY = 128  # that a command or a browser may have open

current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)
_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[tuple[str, int], "Pool"]] = WeakKeyDictionary()


class Request(NamedTuple):
    user: int | None
    served: asyncio.Future[None]


class Pool:
    """A semaphore that keeps each user within a share, and serves first the one who holds least."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size
        self.held: Counter[int | None] = Counter()
        self.waiting: list[Request] = []
        self.askers: list[Attempt | None] = []

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        attempt = current_attempt.get()
        request = Request(attempt.run.principal_id if attempt else None, asyncio.Future())
        self.waiting.append(request)
        self.askers.append(attempt)
        try:
            self._serve()
            # A run that asks for several places at once is only held up while it waits for its first.
            await self._wait(request, attempt if self.askers.count(attempt) == 1 else None)
            yield
        finally:
            self.askers.remove(attempt)
            self._withdraw(request)

    async def _wait(self, request: Request, attempt: Attempt | None) -> None:
        if not request.served.done():
            await asyncio.wait([request.served], timeout=QUIET_SECONDS if attempt else None)
        if attempt and not request.served.done():
            async with _shown_waiting(attempt, waiting_for(self.name)):
                await asyncio.wait([request.served])

    def _withdraw(self, request: Request) -> None:
        if request.served.done():
            self.held[request.user] -= 1
        else:
            self.waiting.remove(request)
        self._serve()

    def _serve(self) -> None:
        while self.waiting:
            request = min(self.waiting, key=lambda each: self.held[each.user])
            if not within_share(self.held[request.user], self.size - self.held.total()):
                return
            self.waiting.remove(request)
            self.held[request.user] += 1
            request.served.set_result(None)
            # This user goes to the back, so that users who hold as many places take turns.
            self.waiting.sort(key=lambda each: each.user == request.user)


@asynccontextmanager
async def _shown_waiting(attempt: Attempt, activity: str) -> AsyncIterator[None]:
    """Show what the run is waiting for, and pause its time limit meanwhile."""
    before, time_left = await attempt.write(_pause, attempt.run, activity)
    try:
        yield
    finally:
        await attempt.write(_resume, attempt.run, before, time_left)


def _pause(run: Run, activity: str) -> tuple[str, timedelta | None]:
    before, deadline = Run.objects.values_list("activity", "deadline").get(pk=run.pk)
    run.show_activity(activity)
    run.update(deadline=None)
    return before, deadline - timezone.now() if deadline else None


def _resume(run: Run, activity: str, time_left: timedelta | None) -> None:
    run.show_activity(activity)
    if time_left is not None:
        run.update(deadline=timezone.now() + time_left)


def place_among(kind: Kind) -> AbstractAsyncContextManager[None]:
    return places("OCR processes" if kind == "ocr" else kind, getattr(conf, f"max_{kind}"))


def places(name: str, count: int) -> AbstractAsyncContextManager[None]:
    """For `async with`: one of this worker's `count` places of that name."""
    pools = _pools.setdefault(asyncio.get_running_loop(), {})
    return pools.setdefault((name, count), Pool(name, count)).place()
