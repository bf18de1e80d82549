"""One worker's hold on one run, and all that a job needs to work under it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from jobs import rows
from jobs.db.guard import locked
from jobs.models import Run
from jobs.outcomes import Failed, Fenced, HandOver
from jobs.registry import JOBS
from jobs.worker.database import query
from jobs.worker.lease import Lease

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

Interruption = Failed | HandOver | Fenced


class Attempt:
    def __init__(self, run: Run, fence: UUID, lease: Lease) -> None:
        self.run, self.fence, self.lease = run, fence, lease
        self.resumable = run.kind in JOBS and JOBS[run.kind].resumable
        self.interruption: Interruption | None = None
        self._job: asyncio.Task[Any] | None = None
        self._writing = asyncio.Lock()
        self.writes = 0
        self._deferred: list[Callable[[], object]] = []

    async def write(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Commit the function's writes exactly once, under the run's guard, if the run is still ours.

        After a rollback the function is called again, so it should change nothing but the database.
        A cancellation leaves a write in flight to finish.
        """
        return await self._shielded(partial(function, *args, **kwargs))

    async def checkpoint(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A write that stores a finished step, and so counts as progress."""
        return await self._shielded(partial(function, *args, **kwargs), stalls=0)

    def defer(self, function: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """A checkpoint that shares the commit of the next write, which has to come before the next step."""
        self._deferred.append(partial(function, *args, **kwargs))

    async def flush(self) -> None:
        """Wait for the writes that are in flight, and commit those that are deferred."""
        await self.write(lambda: None)

    @property
    def is_writing(self) -> bool:
        return self._writing.locked()

    async def proceed(self) -> None:
        """Come here before each step that costs money or acts on the world."""
        if self._deferred and not self.lease.valid:
            await self.flush()  # a step that has been paid for does not wait in memory
        await self.lease.wait_until_valid()
        if self.interruption:
            raise asyncio.CancelledError
        if self.lease.draining and self.resumable:
            raise HandOver

    def interrupt(self, reason: Interruption) -> None:
        """Cancel the job, wherever it is. Only once, so that it can clean up in peace."""
        if self.interruption is None and self._job:
            self._job.cancel()
        if self.interruption is None or isinstance(reason, Fenced):
            self.interruption = reason

    async def interruptible(self, job: Coroutine[Any, Any, T]) -> T:
        self._job = task = asyncio.create_task(job)
        if self.interruption:
            self._job.cancel()
        try:
            return await task
        except asyncio.CancelledError:
            raise self.interruption or Failed("error", "The job cancelled itself.") from None

    async def _shielded(self, function: Callable[[], T], **changes: int) -> T:
        write = asyncio.create_task(self._write(function, changes))
        write.add_done_callback(asyncio.Task.exception)  # after a cancellation nobody else will ask
        return await asyncio.shield(write)

    async def _write(self, function: Callable[[], T], changes: dict[str, int]) -> T:
        async with self._writing:
            deferred, self._deferred = self._deferred, []
            if not deferred:
                return await self._commit([], function, changes)
            try:
                return await self._commit(deferred, function, {"stalls": 0})
            except Exception:
                await self._commit_alone(deferred)
                raise

    async def _commit_alone(self, deferred: list[Callable[[], object]]) -> None:
        """They stand whatever came after them, and the run cannot go on without them."""
        try:
            await self._commit(deferred, lambda: None, {"stalls": 0})
        except Exception as error:
            logger.exception("Could not store a step of run %s", self.run.pk)
            self.interrupt(Failed("error", f"A step could not be stored: {type(error).__name__}: {error}"))

    async def _commit(
        self, before: list[Callable[[], object]], function: Callable[[], T], changes: dict[str, int]
    ) -> T:
        values: list[T] = []

        def work() -> None:
            for each in before:
                each()
            values.append(function())

        def transact() -> Run | None:
            with locked(self.run.guard):
                if rows.change(Run, self._held() | {"stop": None}, writes=self.writes + 1, **changes):
                    work()
                    return None
                run = rows.get(Run, id=self.run.pk)
                # The count tells whether a commit whose answer was lost has happened.
                if not (values and (run.fence, run.writes) == (self.fence, self.writes + 1)):
                    if not rows.change(Run, self._held(), writes=self.writes + 1, **changes):
                        raise Fenced
                    work()
                return run

        if isinstance(self.interruption, Fenced):
            raise Fenced
        run = await query(transact)
        self.writes += 1
        if run and run.stop:
            self.interrupt(Failed(**run.stop))
        return values[-1]

    def _held(self) -> dict[str, Any]:
        return {"id": self.run.pk, "status": "running", "fence": self.fence, "writes": self.writes}
