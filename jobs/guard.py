"""The one lock. Runs that can affect each other share a guard, and every write to them takes it first."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import compress
from uuid import UUID

from django.db import OperationalError, connection, transaction

from jobs.broker import live
from jobs.statements import send

PATIENCE_SECONDS = 12
# For work that is about no one run.
CHAINS, TOTALS, RETENTION = (UUID(int=number) for number in (1, 2, 3))

_held: ContextVar[frozenset[UUID]] = ContextVar("held", default=frozenset())


@contextmanager
def locked(guard: UUID) -> Iterator[None]:
    """A transaction that holds the guard, and tells the guard's watchers when it has committed."""
    if guard in _held.get():
        yield
        return
    token = _held.set(_held.get() | {guard})
    try:
        with transaction.atomic():
            _acquire(guard)
            transaction.on_commit(partial(live.nudge, guard))
            yield
    finally:
        _held.reset(token)


@contextmanager
def those_free(guards: Sequence[UUID]) -> Iterator[list[UUID]]:
    """A transaction that holds those of the guards that nobody else does, and gives them."""
    with transaction.atomic():
        got = [True] * len(guards)
        if connection.vendor == "postgresql":
            got = _try_to_lock(guards)
        held = list(compress(guards, got))
        transaction.on_commit(lambda: list(map(live.nudge, held)))
        yield held


def _try_to_lock(guards: Sequence[UUID]) -> list[bool]:
    """With no parameters, so that it can go along with the transaction's BEGIN."""
    tries = ", ".join(f"pg_try_advisory_xact_lock({guard.int % 2**63})" for guard in guards)
    return list(send(f"SELECT {tries}", []).rows[0])


def _acquire(guard: UUID) -> None:
    """Ask again and again. PostgreSQL's own queue would hand the lock to a process that has frozen."""
    if connection.vendor != "postgresql":
        return  # on SQLite, beginning the transaction has locked the whole database
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.001
    while time.monotonic() < deadline:
        if _try_to_lock([guard])[0]:
            return
        time.sleep(pause)
        pause = min(2 * pause, 0.02)
    raise OperationalError(f"The guard {guard} stayed locked for {PATIENCE_SECONDS} s.")
