"""One worker's hold on one run, and all that a job needs to work under it."""

import asyncio
import inspect
import json
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack
from datetime import datetime
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast
from uuid import UUID

from jobs.db import guard
from jobs.db.statements import Statement
from jobs.live import updates
from jobs.models import Memo, Run
from jobs.outcomes import ChildFailed, Failed, Fenced, HandOver, Wait
from jobs.registry import JOBS
from jobs.runs.commit import Answer, Changes, Claim, commit
from jobs.threads import awaitable
from jobs.worker import memos
from jobs.worker.database import build, in_thread, persistently, query, send, turn_at
from jobs.worker.lease import Lease

P = ParamSpec("P")
T = TypeVar("T")

CENTURY = 100 * 365 * 86_400

Interruption = Failed | HandOver | Fenced


class Attempt:
    def __init__(self, run: Run, fence: UUID, lease: Lease) -> None:
        self.run, self.fence, self.lease = run, fence, lease
        self.resumable = run.kind in JOBS and JOBS[run.kind].resumable
        self.interruption: Interruption | None = None
        self._job: asyncio.Task[Any] | None = None
        self._writing = asyncio.Lock()
        self.cleanup = AsyncExitStack()  # closed when the job ends, waits or is cancelled
        self.writes = 0
        self._reached: set[tuple[str, str]] = set()  # the steps, children and signals since the job's top
        self.is_held = False  # the last commit left the run with a hold on its budgets

    async def write(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Commit the function's writes exactly once, under the run's guard, if the run is still ours.

        After a rollback the function is called again, so it should change nothing but the database.
        """
        return await self.commit_with(Changes(), partial(function, *args, **kwargs))

    async def checkpoint(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """A write that stores a finished step, and so counts as progress."""
        return await self.commit_with(Changes(is_progress=True), partial(function, *args, **kwargs))

    async def step(self, key: str, function: Callable[[], Any], *, atomic: bool = False) -> Any:
        """Call the function unless this run has before, and return its result as JSON gives it back.

        If the worker dies inside the function, it is called again. An `atomic` one is not async, only writes
        to the database, and commits together with its result, so it takes effect exactly once.
        """
        self._reach("step", key)
        if not (memo := await query(memos.find, self.run, Memo.Type.STEP, key)):
            await self.proceed()
            if atomic:
                memo = await self.checkpoint(lambda: memos.keep_step(self.run, key, function()))
            else:
                result = await awaitable(function)()
                result = await result if inspect.isawaitable(result) else result
                memo = await self.checkpoint(memos.keep_step, self.run, key, result)
        return json.loads(memo.value)

    async def child(self, key: str, kind: str, input: dict[str, Any]) -> Any:
        """Start a child unless this run has before, and wait for its result, or raise ChildFailed."""
        self._reach("child", key)
        found = await self.write(memos.take_child, self.run, key, kind, input)
        if isinstance(found, Memo):
            return json.loads(found.value)
        if found.error:
            raise ChildFailed(key, found.error, found.result)
        raise Wait(activity=f"Waiting for {key}")

    async def signal(self, name: str, timeout: float = CENTURY) -> dict[str, Any] | None:
        """Wait for `POST runs/ID/signals/NAME/`, and return its body, or None after `timeout` seconds."""
        self._reach("signal", name)
        found = await self.write(memos.take_signal, self.run, name, timeout)
        if isinstance(found, datetime):
            raise Wait(found, f"Waiting for the signal {name}")
        payload: dict[str, Any] | None = json.loads(found.value)
        return payload

    def _reach(self, what: str, key: str) -> None:
        if not self.resumable:
            raise Failed("input", f"attempt.{what} needs a job that has resumable=True.")
        if not memos.NAME.fullmatch(key):
            raise Failed("input", f"{key[:100]!r} cannot name a {what}. {memos.NAMING}")
        if (what, key) in self._reached:
            raise Failed("input", f"The job came to the {what} {key} twice. In a loop, number the keys.")
        self._reached.add((what, key))

    async def commit(self, changes: Changes, *reads: Statement[Any]) -> tuple[Answer, list[Any]]:
        """A write of plain data, in one round trip with any reads that are to follow it."""
        found: list[Any] = []

        async def write(claim: Claim) -> Answer:
            if changes.unless:
                await build(changes.unless)
            found[:] = await send(commit(claim, changes), *reads, under=self.run.guard)
            return cast("Answer", found.pop(0))

        return await self.transact(write), found

    async def commit_with(self, changes: Changes, function: Callable[[], T]) -> T:
        """The changes and the function's writes, in one transaction."""
        values: list[T] = []

        def both(claim: Claim) -> Answer:
            with guard.transaction_for(self.run.guard):
                answer = commit(claim, changes).run()
                if answer.outcome == "stored":
                    values.append(function())
                return answer

        async def write(claim: Claim) -> Answer:
            async with turn_at(self.run.guard):
                return await in_thread(partial(both, claim))

        await self.transact(write)
        return values[-1]

    async def transact(self, write: Callable[[Claim], Awaitable[Answer]]) -> Answer:
        """Every write comes through here, one at a time. A cancellation leaves one in flight to finish."""

        async def in_turn() -> Answer:
            async with self._writing:
                return await self._transact(write)

        return await asyncio.shield(_detached(in_turn()))

    async def transact_inline(self, write: Callable[[Claim], Awaitable[Answer]]) -> Answer:
        """`transact`, without the cost of a task. A write that is cancelled is made again, as if in doubt."""
        await self._writing.acquire()
        repeat = None
        try:
            return await self._transact(write)
        except asyncio.CancelledError:
            repeat = _detached(self._transact(write))
            repeat.add_done_callback(lambda _: self._writing.release())
            raise
        finally:
            if not repeat:
                self._writing.release()

    @property
    def is_writing(self) -> bool:
        return self._writing.locked()

    @property
    def may_proceed(self) -> bool:
        """Whether `proceed` would return at once."""
        return self.lease.valid and not self.interruption and not (self.lease.draining and self.resumable)

    async def proceed(self) -> None:
        """Come here before each step that costs money or acts on the world."""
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
        self._reached.clear()
        self._job = task = asyncio.create_task(job)
        if self.interruption:
            self._job.cancel()
        try:
            return await task
        except asyncio.CancelledError:
            raise self.interruption or Failed("error", "The job cancelled itself.") from None
        finally:
            self._job = None  # its context holds the attempt, and the cycle would keep all that it used

    async def _transact(self, write: Callable[[Claim], Awaitable[Answer]]) -> Answer:
        async def unless_busy() -> Answer:
            answer = await write(Claim(self.run, self.fence, self.writes))
            if answer.outcome == "busy":
                raise guard.Busy(self.run.guard)
            return answer

        if isinstance(self.interruption, Fenced):
            raise Fenced
        if (answer := await persistently(unless_busy)).outcome == "fenced":
            raise Fenced
        if answer.is_stored:
            self.writes, self.is_held = self.writes + 1, answer.is_held
            updates.nudge(self.run.guard)
        if answer.stop:
            self.interrupt(Failed(answer.stop["code"], answer.stop["message"]))
        return answer


def _detached(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    task.add_done_callback(asyncio.Task.exception)  # after a cancellation nobody else will ask
    return task
