"""`run_finished`: sent with `run=` inside the transaction that ends a run.

A receiver only writes rows, and quickly. Its writes commit once: if it raises, they are rolled back,
the run's outcome stands, and that receiver alone is called again later.
"""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.dispatch import Signal
from django.utils import timezone

from jobs.models import Run

logger = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., object])

LONGEST_PAUSE = timedelta(hours=1)

run_finished = Signal()

# Calls that cost an ending its transaction. They count as failed when the ending is tried again.
_too_slow: set[tuple[UUID, str]] = set()


def concerning(test: Callable[[Run], object]) -> Callable[[F], F]:
    """Have a receiver called only for some runs, which spares the others its savepoint."""

    def mark(receiver: F) -> F:
        receiver.concerns = test  # type: ignore[attr-defined]
        return receiver

    return mark


def notify_finished(run: Run) -> bool:
    """Call the receivers that the run still owes, and say whether that has settled it."""
    # `send_robust` would let one receiver's database error spoil the transaction for the rest.
    receivers, _ = run_finished._live_receivers(Run)
    concerned = [each for each in receivers if getattr(each, "concerns", bool)(run)]
    due = [each for each in concerned if not run.settle_at or _name(each) in run.owed]
    owed = [_name(each) for each in due if not _succeeds(each, run)]
    if owed:
        pause = min(max(timezone.now() - (run.finished_at or run.created_at), timedelta(0)), LONGEST_PAUSE)
        run.update(owed=owed, settle_at=timezone.now() + pause)
    elif run.settle_at:
        run.update(owed=[], settle_at=None)
        run.record("settled")
    return not owed


def _succeeds(receiver: Callable[..., object], run: Run) -> bool:
    began, call = time.monotonic(), (run.pk, _name(receiver))
    try:
        if call in _too_slow:
            _too_slow.remove(call)
            raise TimeoutError("it took so long that the database ended the transaction")
        with transaction.atomic():
            receiver(signal=run_finished, sender=Run, run=run)
            if connection.vendor == "postgresql":
                connection.check_constraints()  # foreign keys would otherwise fail the whole commit
    except Exception as error:
        if connection.needs_rollback:  # the connection is gone, and the ending with it
            if time.monotonic() - began >= settings.IDLE_TRANSACTION_SECONDS:
                _too_slow.add(call)
            raise
        logger.exception("The run_finished receiver %s failed for run %s", _name(receiver), run.pk)
        run.record("receiver_failed", receiver=_name(receiver), error=f"{type(error).__name__}: {error}")
        return False
    return True


def _name(receiver: Callable[..., object]) -> str:
    return f"{receiver.__module__}.{getattr(receiver, '__qualname__', type(receiver).__name__)}"
