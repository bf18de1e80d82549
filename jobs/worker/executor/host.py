"""A worker process's event loop, on which all its runs are coroutines, with its heartbeat and its sweep."""

import asyncio
import contextlib
import faulthandler
import logging
import os
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar
from uuid import UUID, uuid4

from django.db import Error as DatabaseError
from django.db import connection

from jobs.broker import dispatch
from jobs.broker.app import CHAT_QUEUE
from jobs.conf import conf
from jobs.db.outages import is_outage
from jobs.models import Run
from jobs.models.worker import Capacity
from jobs.outcomes import ABORTED, Failed, Fenced, HandOver
from jobs.runs import lifecycle
from jobs.worker import endings
from jobs.worker.attempt import Attempt
from jobs.worker.database import current_run, in_background, query, sending_from
from jobs.worker.executor import sweep
from jobs.worker.executor.claims import claim
from jobs.worker.executor.execution import execute
from jobs.worker.executor.slots import Slots
from jobs.worker.lease import Lease

logger = logging.getLogger(__name__)

T = TypeVar("T")
Left = tuple[str, dict[str, str] | None]  # a run's status and error, as a worker leaves it

MAX_UNANSWERED_HEARTBEATS = 12
NOT_CLAIMED = "not claimed"
REVOKED = "Terminated in Flower, or by another Celery client."
CUT_OFF = "Its worker was shut down, and it did not end within the grace period."

# Called in the sweep's thread. `jobs.tasks`, a layer above, starts the checks of watches from here.
after_sweep: list[Callable[["Host"], None]] = []


class Host:
    def __init__(self, slots: Slots | None = None) -> None:
        self.slots = slots
        self.registered_as: UUID | None = None
        self.lease = Lease()
        self.loop = asyncio.new_event_loop()
        # By fence. An entry precedes its claim, so that the sweep never finds a claim without one.
        self.attempts: dict[UUID, Attempt | None] = {}
        self.stopped = threading.Event()
        self.unanswered_heartbeats = 0

    def start(self) -> None:
        threading.Thread(target=self._run_loop, name="runs", daemon=True).start()
        self._repeat(self._heartbeat, self.lease.heartbeat_seconds)
        self._repeat(self._sweep, sweep.interval())

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    async def work_on(self, run_ids: Sequence[UUID], celery_id: UUID, queue: str) -> list[Left]:
        """Claim those of a message's runs that are there to be claimed, and work on them side by side."""
        current_run.set(str(run_ids[0]))
        in_background.set(queue != CHAT_QUEUE)
        fences = {id: uuid4() for id in run_ids}
        self.attempts |= dict.fromkeys(fences.values())
        if self.slots:
            self.slots.count(queue, len(fences))
        try:
            while not (self.lease.valid or self.lease.draining):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            runs = [] if self.lease.draining else await claim(fences, self.lease.worker_id, celery_id)
            claimed = {run.pk: run for run in runs}
            work = [self._attempt(id, fence, claimed.get(id), queue) for id, fence in fences.items()]
            return await asyncio.gather(*work) if work[1:] else [await work[0]]
        except BaseException:
            for fence in fences.values():
                if self.attempts.get(fence, True) is None:
                    self._leave(fence, queue)
            raise

    async def _attempt(self, run_id: UUID, fence: UUID, run: Run | None, queue: str) -> Left:
        current_run.set(str(run_id))
        left = None
        try:
            if run:
                attempt = self.attempts[fence] = Attempt(run, fence, self.lease)
                left = await execute(attempt)
        except Fenced:
            logger.warning("Dropped run %s, which has been taken over", run_id)
        finally:
            self._leave(fence, queue)
            endings.note_departure(run_id, left)
        if left or (self.lease.draining and not run):
            return (left.status, left.error) if left else (NOT_CLAIMED, None)
        found = Run.objects.filter(pk=run_id).values_list("status", "error")
        return await query(lambda: next(iter(found.all()), (NOT_CLAIMED, None)))

    def _leave(self, fence: UUID, queue: str) -> None:
        del self.attempts[fence]
        if self.slots:
            self.slots.count(queue, -1)

    def interrupt(self, id: UUID) -> None:
        """Cancel the attempts with this Celery id or fence. A reason for stopping that is stored is kept."""
        for attempt in self._claimed():
            if id in (attempt.run.celery_id, attempt.fence):
                attempt.interrupt(Failed(ABORTED, REVOKED))

    async def abort(self, run_id: UUID) -> None:
        if run := await query(Run.objects.filter(pk=run_id).first):
            await query(lifecycle.abort, run, REVOKED)

    def drain(self) -> None:
        """Claim nothing more, and hand each run over at its next step. Safe in a signal handler."""
        if not self.lease.draining:
            self.lease.draining = True
            self.loop.call_soon_threadsafe(self.loop.call_later, conf.grace_seconds, self._cut_off)

    def stop(self) -> None:
        self.stopped.set()
        with contextlib.suppress(DatabaseError):
            self.lease.surrender()
        dispatch.publisher.flush()
        dispatch.sender.flush()

    def _run_loop(self) -> None:
        with sending_from(self.loop):
            while True:
                # asyncio lets these out of any task. The task has the exception too, and its run fails.
                with contextlib.suppress(SystemExit, KeyboardInterrupt):
                    self.loop.run_forever()

    def _cut_off(self) -> None:
        for attempt in self._claimed():
            attempt.interrupt(HandOver() if attempt.resumable else Failed("lost", CUT_OFF))

    def _claimed(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts.copy().values() if attempt]

    def _heartbeat(self) -> None:
        if self.unanswered_heartbeats >= MAX_UNANSWERED_HEARTBEATS:
            logger.critical("A job has blocked the event loop. Exiting, so that its runs are taken over.")
            faulthandler.dump_traceback()
            os._exit(1)
        began, attempts = time.monotonic(), self._claimed()
        self.lease.renew()
        self._register_capacity()
        ours = Run.objects.filter(status=Run.Status.RUNNING, worker=self.lease.worker_id)
        stops = dict(ours.values_list("fence", "stop"))
        self.unanswered_heartbeats += 1
        self.loop.call_soon_threadsafe(self._reconcile, attempts, stops, began)

    def _register_capacity(self) -> None:
        if self.lease.draining:  # its slots must not count towards shares on the other workers
            Capacity.objects.filter(worker=self.lease.worker_id).delete()
        elif self.slots and self.registered_as != self.lease.worker_id:
            Capacity(
                worker_id=self.lease.worker_id,
                slots=self.slots.total,
                background_slots=self.slots.for_background,
                commands=conf.max_commands,
            ).register()
            self.registered_as = self.lease.worker_id

    def _reconcile(self, attempts: list[Attempt], stops: dict[UUID | None, Any], renewed_at: float) -> None:
        for attempt in attempts:
            if attempt.fence not in stops:
                attempt.interrupt(Fenced())
            elif stop := stops[attempt.fence]:
                attempt.interrupt(Failed(**stop))
        # Confirm after the interrupts, or a run that was taken over could start a model call.
        self.lease.confirm(renewed_at)
        self.unanswered_heartbeats = 0

    def _sweep(self) -> None:
        queues = self.slots.queues_with_room() if self.slots and not self.lease.draining else []
        sweep.sweep(self.lease, self.attempts, queues)
        for chore in after_sweep:
            chore(self)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """Repeat a chore in its own thread and connection, so that a busy worker still renews its lease."""

        def repeat() -> None:
            while not self.stopped.is_set():
                began = time.monotonic()
                self.stopped.wait(
                    began + seconds - time.monotonic() if self._succeeds(chore) else min(seconds, 1)
                )
            connection.close()

        threading.Thread(target=repeat, name=chore.__name__, daemon=True).start()

    def _succeeds(self, chore: Callable[[], None]) -> bool:
        try:
            chore()
        except Exception as error:
            logger.warning("The %s failed: %s", chore.__name__[1:], error, exc_info=not is_outage(error))
            self.lease.lose_contact()
            connection.close()
            return False
        return True
