"""Beat's scheduler."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

from celery import beat
from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone

from jobs.db.outages import is_outage
from jobs.models import Beat
from jobs.models.worker import process_name
from jobs.tasks.ticks import fire_due

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Scheduler(beat.Scheduler):
    """Fires the tasks that are due, as well as the app's own schedule."""

    seen_at = -math.inf

    def fire(self) -> None:
        fire_due(timezone.now(), self._show_life)

    def tick(self, *args: Any, **kwargs: Any) -> float:
        def tick() -> float:
            self._show_life()
            self.fire()
            return float(super(Scheduler, self).tick(*args, **kwargs))

        return min(unless_database_is_away(tick, otherwise=1.0), 1 - timezone.now().microsecond / 1e6)

    def _show_life(self) -> None:
        if time.monotonic() - self.seen_at >= Beat.EVERY.total_seconds():
            Beat.objects.update_or_create({"seen_at": Now()}, name=process_name())
            Beat.objects.exclude(pk__in=Beat.alive()).delete()
            self.seen_at = time.monotonic()


def unless_database_is_away(work: Callable[[], T], otherwise: T) -> T:
    try:
        return work()
    except Exception as error:
        if not is_outage(error):
            raise
        logger.warning("Waiting for the database: %s", error)
        connection.close()
        return otherwise
