"""Waiting briefly for another run to end while keeping the slot, which is cheaper than parking."""

import asyncio
import contextlib
import time
from uuid import UUID
from weakref import WeakValueDictionary

from jobs.models import Run
from jobs.worker.database import query

POLL_SECONDS = 0.25  # for a run that is on another worker

_awaited: WeakValueDictionary[UUID, asyncio.Event] = WeakValueDictionary()


async def wait_for_end(run: Run, seconds: float) -> Run:
    """Return the run as it is once it has ended, or once the time is up."""
    deadline, left_worker = time.monotonic() + seconds, _awaited.setdefault(run.pk, asyncio.Event())
    while not run.ended and (left := deadline - time.monotonic()) > 0:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(left_worker.wait(), min(left, POLL_SECONDS))
        left_worker.clear()
        run = await query(Run.objects.get, pk=run.pk)
    return run


def note_departure(run_id: UUID) -> None:
    """Wake whoever is waiting for a run that this worker has finished with."""
    if event := _awaited.get(run_id):
        event.set()
