"""Database work for coroutines: a thousand runs share a few threads and connections."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from asgiref.sync import async_to_sync, sync_to_async
from django.db import connection, transaction

from jobs.conf import conf
from jobs.db import functions, guard
from jobs.db.outages import is_outage
from jobs.db.statements import Prepared, Select, Statement

if TYPE_CHECKING:
    from jobs.db.pipeline import Pipeline

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 1.0

current_run: ContextVar[str] = ContextVar("current_run", default="")
in_background: ContextVar[bool] = ContextVar("in_background", default=False)
_in_request: ContextVar[bool] = ContextVar("in_request", default=False)
_threads = ThreadPoolExecutor(conf.database_threads, "database")
_pipelines: dict[asyncio.AbstractEventLoop, "Pipeline"] = {}
_locks: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()
_background_limits: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()


async def query(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call the function in a database thread, and again while the database is away or a guard is busy."""
    return await persistently(lambda: in_thread(partial(function, *args, **kwargs)))


async def fetch(*statements: Statement[Any]) -> list[Any]:
    """Like `query`, for statements that only read. It returns their answers."""
    return await persistently(lambda: send(*statements))


async def persistently(attempt: Callable[[], Awaitable[T]]) -> T:
    """Try until the database is there, and no guard that it needs is busy."""
    pause = FIRST_PAUSE
    while True:
        try:
            try:
                return await attempt()
            except guard.Busy as busy:
                return await _when_free(attempt, busy.guard)
        except Exception as error:
            if not is_outage(error):
                raise
            if pause == FIRST_PAUSE:
                logger.warning("Waiting for the database: %s", error)
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)


async def _when_free(attempt: Callable[[], Awaitable[T]], awaited: UUID) -> T:
    """Wait for a busy guard on the event loop, since all of the worker's runs need the connections.

    Those that want one guard stand in line, and only the first asks again. A map's children all share one.
    """
    while True:
        await asyncio.sleep(next(guard.pauses()))
        async with _lock_for("line", awaited):
            for pause in guard.pauses():
                try:
                    return await attempt()
                except guard.Busy as busy:
                    if busy.guard != awaited:
                        awaited = busy.guard
                        break
                await asyncio.sleep(pause)


def _lock_for(*what: object) -> asyncio.Lock:
    key = asyncio.get_running_loop(), *what
    return _locks.get(key) or _locks.setdefault(key, asyncio.Lock())


def turn_at(guard: UUID) -> asyncio.Lock:
    """This worker's writes under one guard go one at a time, or they would find each other busy."""
    return _lock_for("turn", guard.int)


async def send(*statements: Statement[Any], under: UUID | None = None) -> list[Any]:
    """Run the statements once, as one transaction if they write. `under` is the guard that they take."""
    if not (pipeline := _pipelines.get(asyncio.get_running_loop())):
        return await in_thread(partial(_run_together, statements))
    for each in statements:
        if isinstance(each, Select):
            await build(each.query)
    sendable: Any = statements
    async with turn_at(under) if under else nullcontext():
        return await pipeline.send(sendable, is_urgent=not in_background.get())


def _run_together(statements: Sequence[Statement[Any]]) -> list[Any]:
    with (
        transaction.atomic() if statements[1:] and any(each.writes for each in statements) else nullcontext()
    ):
        return [each.run() for each in statements]


async def build(query: Prepared[Any]) -> None:
    if not query.is_built:
        await in_thread(lambda: query.built)


async def in_thread(function: Callable[[], T]) -> T:
    """Background runs keep the threads' queue short, so that a chat turn never waits behind all of them."""
    if _in_request.get():
        return await sync_to_async(function)()
    loop, run_id = asyncio.get_running_loop(), current_run.get()

    def call() -> T:
        current_run.set(run_id)
        guard.may_wait.set(False)
        try:
            return function()
        except guard.Busy:
            raise
        except Exception as error:
            if is_outage(error):
                connection.close()
            raise

    limit = _background_limits.setdefault(loop, asyncio.Semaphore(2 * conf.database_threads))
    async with limit if in_background.get() else nullcontext():
        return await loop.run_in_executor(_threads, call)


@async_to_sync
async def from_request(work: Awaitable[T]) -> T:
    """Finish a coroutine in a view. Its queries use the request's connection, and keep none of the pool's."""
    mark = _in_request.set(True)
    try:
        return await work
    finally:
        _in_request.reset(mark)


@contextmanager
def sending_from(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """On PostgreSQL, have this loop send its statements itself. Any other hands them to the threads."""
    if functions.are_installed():
        from jobs.db.pipeline import Pipeline  # psycopg is an extra

        _pipelines[loop] = Pipeline(conf.database_threads)
    try:
        yield
    finally:
        if pipeline := _pipelines.pop(loop, None):
            pipeline.close()
