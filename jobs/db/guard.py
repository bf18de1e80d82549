"""Guards: runs that can affect each other share one lock, which every write to them takes first.

Guards have no order, so two transactions can each hold the one that the other needs. A transaction that holds
a guard therefore gives up on a second within a moment, with `Busy`, and is rolled back and tried again.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import compress
from typing import ParamSpec, TypeVar
from uuid import UUID

from django.db import OperationalError, connection, transaction

from jobs.conf import conf
from jobs.live import updates

P = ParamSpec("P")
T = TypeVar("T")

PATIENCE_SECONDS = 12
MOMENT_SECONDS = 0.2  # enough for an ordinary write to commit
FIRST_PAUSE, LONGEST_PAUSE = 0.001, 0.04
SQLITE_POLL_SECONDS = 0.1  # the longest that a writer sleeps between its tries for the lock
# Guards for work that belongs to no single run.
CHAINS, TOTALS, RETENTION = (UUID(int=number) for number in (1, 2, 3))

_held: ContextVar[frozenset[UUID]] = ContextVar("held", default=frozenset())
# False in the worker's shared database threads, whose callers wait on the event loop and try again.
may_wait: ContextVar[bool] = ContextVar("may_wait", default=True)


class Busy(OperationalError):
    """Another transaction holds the guard. Roll back, and try again."""

    def __init__(self, guard: UUID) -> None:
        super().__init__(f"The guard {guard} is held by another transaction.")
        self.guard = guard


def pauses() -> Iterator[float]:
    """Seconds between tries. They are random, so that two rivals do not keep meeting."""
    pause = FIRST_PAUSE
    while True:
        yield random.uniform(pause / 2, pause)
        pause = min(2 * pause, LONGEST_PAUSE)


def retry_if_busy(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a function that takes several guards in one transaction, and again if one of them is busy."""
    if connection.in_atomic_block or not may_wait.get():
        return work(*args, **kwargs)  # only the outermost caller can let go of every guard
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, pauses()
    while True:
        try:
            return work(*args, **kwargs)
        except Busy:
            if time.monotonic() >= deadline:
                raise
        time.sleep(LONGEST_PAUSE + next(pause))  # the rival, which polls, gets its turn first


@contextmanager
def locked(guard: UUID) -> Iterator[None]:
    """A transaction that holds the guard, and tells the guard's watchers when it has committed."""
    if guard in _held.get():
        yield
        return
    with transaction_for(guard):
        _acquire(guard)
        transaction.on_commit(partial(updates.nudge, guard))
        yield


@contextmanager
def transaction_for(guard: UUID) -> Iterator[None]:
    """Open a transaction for a caller that takes the guard itself, as part of its first statement."""
    token = _held.set(_held.get() | {guard})
    try:
        with transaction.atomic():
            yield
    finally:
        _held.reset(token)


@contextmanager
def locked_if_free(guards: Sequence[UUID]) -> Iterator[list[UUID]]:
    """Open a transaction, take whichever of the guards are free, and yield those."""
    with transaction.atomic():
        held = list(compress(guards, _try_to_lock(guards)))
        transaction.on_commit(lambda: list(map(updates.nudge, held)))
        yield held


@contextmanager
def timed_transaction() -> Iterator[None]:
    """Open a transaction with no guard, which PostgreSQL still ends if this process freezes."""
    with locked_if_free([]):
        yield


def give_way() -> None:
    """Call it between the transactions of a long chore. SQLite has no queue, so others would never get in."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(SQLITE_POLL_SECONDS)


def key_of(guard: UUID) -> int:
    """Return the key of the guard's advisory lock."""
    return guard.int % 2**63


def as_json(guard: UUID) -> dict[str, object]:
    """Return what a PostgreSQL function needs in order to take the guard."""
    return {"lock": key_of(guard), "idle_limit": idle_limit()}


def idle_limit() -> str:
    """Return the idle timeout in ms. Each transaction sets it, since PgBouncer keeps no session settings."""
    return f"{conf.idle_transaction_seconds * 1000:.0f}"


def _try_to_lock(guards: Sequence[UUID]) -> list[bool]:
    if connection.vendor != "postgresql":
        return [True] * len(guards)  # on SQLite, beginning the transaction has locked the whole database
    tries = ", pg_try_advisory_xact_lock(%s)" * len(guards)
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT set_config('idle_in_transaction_session_timeout', %s, true){tries}",
            [idle_limit(), *map(key_of, guards)],
        )
        return list(cursor.fetchone()[1:])


def _acquire(guard: UUID) -> None:
    """Poll for the lock. PostgreSQL's own queue could hand it to a process that has frozen."""
    if _try_to_lock([guard])[0]:
        return
    deadline, pause = time.monotonic() + _patience(), pauses()
    while time.monotonic() < deadline:
        time.sleep(next(pause))
        if _try_to_lock([guard])[0]:
            return
    raise Busy(guard)


def _patience() -> float:
    if not may_wait.get():
        return 0
    return random.uniform(MOMENT_SECONDS / 2, MOMENT_SECONDS) if _holds_a_guard() else PATIENCE_SECONDS


def _holds_a_guard() -> bool:
    """Ask the server, since a guard outlasts its `locked` block when that is in a larger transaction."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()")
        return cursor.fetchone() is not None
