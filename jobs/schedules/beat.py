import logging
from typing import Any

from django.db import connection
from django.utils import timezone
from django_celery_beat.schedulers import DatabaseScheduler

from jobs.outages import is_outage
from jobs.schedules.firing import fire_due

logger = logging.getLogger(__name__)


class Scheduler(DatabaseScheduler):
    """Fires the tasks that are due, as well as django-celery-beat's own rows."""

    def tick(self, *args: Any, **kwargs: Any) -> float:
        try:
            fire_due(timezone.now())
            pause: float = super().tick(*args, **kwargs)
        except Exception as error:
            if not is_outage(error):
                raise
            logger.warning("Waiting for the database: %s", error)
            connection.close()
            return 1
        return min(pause, 1 - timezone.now().microsecond / 1e6)
