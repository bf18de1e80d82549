"""Waiting briefly for another run to end while keeping the slot, which is cheaper than parking."""

import asyncio
import contextlib
import time
from uuid import UUID
from weakref import WeakValueDictionary

from jobs.models import Run
from jobs.worker.database import query

POLL_SECONDS = 0.25  # for a run that is on another worker

_awaited: WeakValueDictionary[UUID, asyncio.Queue[Run | None]] = WeakValueDictionary()


async def wait_for_end(run: Run, seconds: float) -> Run:
    """Return the run as it is once it has ended, or once the time is up."""
    deadline, departures = time.monotonic() + seconds, _awaited.setdefault(run.pk, asyncio.Queue())
    while not run.ended and (left := deadline - time.monotonic()) > 0:
        departed = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(min(left, POLL_SECONDS)):
                departed = await departures.get()
        run = departed or await query(Run.objects.get, pk=run.pk)
    return run


def note_departure(run_id: UUID, run: Run | None) -> None:
    """Wake whoever is waiting for a run that this worker has finished with. `run` is how it left it."""
    if departures := _awaited.get(run_id):
        departures.put_nowait(run)
