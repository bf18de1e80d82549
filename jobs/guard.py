"""The one lock. Runs that can affect each other share a guard, and every write to them takes it first."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from uuid import UUID

from django.db import connection, transaction

from jobs.broker import live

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


def _acquire(guard: UUID) -> None:
    # On SQLite, beginning the transaction has already locked the whole database.
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [guard.int % 2**63])
