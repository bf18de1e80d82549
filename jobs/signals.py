"""`run_finished`: sent with `run=` inside the transaction that ends a run.

A receiver only writes rows, and quickly. Its writes commit once: if it raises, they are rolled back,
the run's outcome stands, and that receiver alone is called again later.

Until then `Run.owed` holds its name: its `dispatch_uid` or, with none, its module path.
"""

import inspect
import logging
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import connection, transaction
from django.db.models import BooleanField, ExpressionWrapper
from django.dispatch import Signal
from django.utils import timezone

from jobs.conf import conf
from jobs.db.guard import Busy, may_wait
from jobs.db.statements import Prepared, prepared
from jobs.models import Run

logger = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., object])

LONGEST_PAUSE = timedelta(hours=1)
MISSING = "No receiver of this name is loaded. Restore its plugin, or abort the run to do without it."


@dataclass(frozen=True, eq=False)
class OnlyIf:
    """A condition on the ended run's row, which holds whenever a receiver has work."""

    condition: Any  # what `filter` takes


@dataclass(frozen=True, eq=False)
class Together:
    """Does a receiver's work for many runs of one guard at once."""

    function: Callable[[Sequence[Run]], None]


@dataclass(frozen=True)
class Receiver:
    function: Callable[..., object]
    dispatch_uid: Hashable

    @property
    def path(self) -> str:
        own_name = getattr(self.function, "__qualname__", type(self.function).__name__)
        return f"{self.function.__module__}.{own_name}"

    @property
    def name(self) -> str:
        return str(self.dispatch_uid or self.path)

    @property
    def names(self) -> set[str]:
        """Both names under which `Run.owed` may list it, since it may have gained a `dispatch_uid` later."""
        return {self.name, self.path}

    def concerns(self, run: Run) -> object:
        return getattr(self.function, "concerns", bool)(run)


class RunFinished(Signal):
    """Lists its receivers by name, so that each can be called alone. Django's own list is private."""

    def __init__(self) -> None:
        super().__init__()
        self.connected: dict[Hashable, Receiver] = {}

    def connect(self, receiver: Any, sender: Any = None, weak: bool = True, dispatch_uid: Any = None) -> None:
        if inspect.iscoroutinefunction(receiver):
            raise TypeError(
                f"{receiver.__qualname__} cannot be async: run_finished is sent in a transaction."
            )
        super().connect(receiver, sender, weak, dispatch_uid)
        if sender in (None, Run):
            self.connected.setdefault(dispatch_uid or receiver, Receiver(receiver, dispatch_uid))

    def disconnect(self, receiver: Any = None, sender: Any = None, dispatch_uid: Any = None) -> bool:
        if was_connected := super().disconnect(receiver, sender, dispatch_uid):
            self.connected.pop(dispatch_uid or receiver, None)
        return was_connected


run_finished = RunFinished()

# Receiver calls so slow that the database ended the transaction. They count as failed on the next try.
_too_slow: set[tuple[UUID, str]] = set()


def concerning(test: Callable[[Run], object]) -> Callable[[F], F]:
    """Call the decorated receiver only for runs that pass `test`. A run that concerns none ends in one call.

    The test makes no query, and may be given the worker's copy of the run, in which only what was there at
    its claim and its outcome are current. For anything else it returns an `OnlyIf`, made once.
    """

    def mark(receiver: F) -> F:
        receiver.concerns = test  # type: ignore[attr-defined]
        return receiver

    return mark


def notify_finished(run: Run) -> bool:
    """Call the receivers that have yet to succeed for this run. Return whether all now have."""
    # `send_robust` would let one receiver's database error spoil the transaction for the rest.
    concerned = _concerned_by(run)
    due = [each for each in concerned if not run.settle_at or each.names.intersection(run.owed)]
    owed = [each.name for each in due if not _succeeds(each, run)]
    for name in _missing(run):
        owed.append(name)
        if not run.events.filter(type="receiver_missing", data__receiver=name).exists():
            run.record("receiver_missing", receiver=name, text=MISSING)
    if owed:
        pause = min(max(timezone.now() - (run.finished_at or run.created_at), timedelta(0)), LONGEST_PAUSE)
        run.update(owed=owed, settle_at=timezone.now() + pause)
    elif run.settle_at:
        run.update(owed=[], settle_at=None)
        run.record("settled")
    return not owed


def concerns_of(run: Run) -> tuple[object, ...]:
    """What the tests of the receivers say of the run, where that is not no."""
    return tuple(filter(None, (each.concerns(run) for each in run_finished.connected.values())))


def _concerned_by(run: Run) -> list[Receiver]:
    said = {each: concern for each in run_finished.connected.values() if (concern := each.concerns(run))}
    conditions = tuple(each for each in said.values() if isinstance(each, OnlyIf))
    found = _which_hold(conditions)(run.pk).run()[0] if conditions else ()
    idle = [condition for condition, holds in zip(conditions, found, strict=True) if not holds]
    return [each for each, concern in said.items() if concern not in idle]


@cache
def _which_hold(conditions: tuple[OnlyIf, ...]) -> Prepared[Any]:
    columns = [ExpressionWrapper(each.condition, BooleanField()) for each in conditions]
    return prepared(lambda run: Run.objects.filter(pk=run).values_list(*columns))


def drop_missing(run: Run) -> bool:
    """Remove the receivers that are not loaded from `run.owed`. Return whether there were any."""
    if missing := _missing(run):
        run.owed = [name for name in run.owed if name not in missing]
        run.update(owed=run.owed)
        run.record("receivers_dropped", receivers=missing)
    return bool(missing)


def _missing(run: Run) -> list[str]:
    receivers = run_finished.connected.values()
    return [name for name in run.owed if not any(name in each.names for each in receivers)]


def _succeeds(receiver: Receiver, run: Run) -> bool:
    began, call = time.monotonic(), (run.pk, receiver.name)
    try:
        if call in _too_slow:
            _too_slow.remove(call)
            raise TimeoutError("it took so long that the database ended the transaction")
        with transaction.atomic():
            receiver.function(signal=run_finished, sender=Run, run=run)
            if connection.vendor == "postgresql":
                _check_foreign_keys()
    except Busy:
        if not may_wait.get():
            raise  # the worker tries the whole ending again
        return False  # no fault of the receiver's. The sweep calls it again
    except Exception as error:
        if connection.needs_rollback:  # the connection is gone, and the ending with it
            if time.monotonic() - began >= conf.idle_transaction_seconds:
                _too_slow.add(call)
            raise
        logger.exception("The run_finished receiver %s failed for run %s", receiver.name, run.pk)
        run.record("receiver_failed", receiver=receiver.name, error=f"{type(error).__name__}: {error}")
        return False
    return True


def _check_foreign_keys() -> None:
    """Check deferred constraints now, so that a violation fails one receiver and not the whole commit.

    Django's `check_constraints` would take two round trips.
    """
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
