"""Beat's scheduler."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

from django.db import connection
from django.db.models.functions import Now
from django.utils import timezone
from django_celery_beat.schedulers import DatabaseScheduler

from jobs.db.outages import is_outage
from jobs.models import Beat
from jobs.models.worker import process_name
from jobs.tasks.periodic import START_TASK, fire_rows, starting_rows
from jobs.tasks.ticks import fire_due

logger = logging.getLogger(__name__)

T = TypeVar("T")

ROWS_READ_EVERY = 5


class Scheduler(DatabaseScheduler):
    """Fires the tasks that are due, as well as django-celery-beat's own rows."""

    seen_at = rows_read_at = -math.inf
    rows: list[Any] = []

    def setup_schedule(self) -> None:
        while _unless_database_is_away(super().setup_schedule, otherwise=False) is False:
            self._initial_read = True
            time.sleep(1)

    def enabled_models_qs(self) -> Any:
        return super().enabled_models_qs().exclude(task=START_TASK)

    def schedule_changed(self) -> bool:
        """Asked at each tick, and answered from the database only now and then."""
        if time.monotonic() - self.rows_read_at < ROWS_READ_EVERY:
            return False
        self.rows, self.rows_read_at = starting_rows(), time.monotonic()
        return bool(super().schedule_changed())

    def tick(self, *args: Any, **kwargs: Any) -> float:
        def tick() -> float:
            self._show_life()
            fire_due(timezone.now())
            fire_rows(self.rows)
            return float(super(Scheduler, self).tick(*args, **kwargs))

        return min(_unless_database_is_away(tick, otherwise=1.0), 1 - timezone.now().microsecond / 1e6)

    def _show_life(self) -> None:
        if time.monotonic() - self.seen_at >= Beat.EVERY.total_seconds():
            Beat.objects.update_or_create({"seen_at": Now()}, name=process_name())
            Beat.objects.exclude(pk__in=Beat.alive()).delete()
            self.seen_at = time.monotonic()


def _unless_database_is_away(work: Callable[[], T], otherwise: T) -> T:
    try:
        return work()
    except Exception as error:
        if not is_outage(error):
            raise
        logger.warning("Waiting for the database: %s", error)
        connection.close()
        return otherwise
