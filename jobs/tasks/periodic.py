"""django-celery-beat rows that start a task by name, for interval, solar and clocked schedules.

Only the stand-alone project has them. In another, the table is the host's.
"""

import contextlib
import copy
import json
import logging
import math
import time
from datetime import datetime
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import connection
from django.db.models import Exists, QuerySet
from django.db.models.signals import pre_delete, pre_save
from django.dispatch import receiver
from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from django_celery_beat.schedulers import DatabaseScheduler, ModelEntry

from jobs.broker.app import app
from jobs.db.guard import locked, timed_transaction
from jobs.models import Restore, Task
from jobs.models.run import StartedBy
from jobs.models.validators import before_renaming
from jobs.outcomes import Refused
from jobs.starting import run_now
from jobs.tasks.scheduler import Scheduler, unless_database_is_away
from jobs.tasks.ticks import start_ticks

logger = logging.getLogger(__name__)

START_TASK = "nightcrew.start_task"
ROWS_READ_EVERY = 5


def find_task(name: str = "", owner: str | None = None) -> Task:
    tasks = list(Task.objects.filter(name=name, **({"owner__username": owner} if owner else {}))[:2])
    if len(tasks) != 1:
        problem = "Several tasks are" if tasks else "No task is"
        raise ValidationError(f'{problem} named {name!r}. The arguments are ["TASK"] or ["TASK", "OWNER"].')
    return tasks[0]


def arguments_for(task: Task) -> str:
    """Return a row's arguments for the task. They include its owner, since names are unique per owner."""
    return json.dumps([task.name, task.owner.username])


def rows_starting(tasks: QuerySet[Task]) -> Any:
    return PeriodicTask.objects.filter(
        task=START_TASK, args__in=[arguments_for(each) for each in tasks.select_related("owner")]
    )


def starting_rows(**where: Any) -> list[Any]:
    rows = PeriodicTask.objects.enabled().filter(~Exists(Restore.objects.all()), task=START_TASK, **where)
    return list(rows.select_related("interval", "crontab", "solar", "clocked"))


def started_by_rows() -> list[UUID]:
    """The ids of the tasks that enabled rows start."""
    ids = []
    for row in starting_rows():
        with contextlib.suppress(ValidationError, TypeError, ValueError):
            ids.append(find_task(*json.loads(row.args or "[]"), **json.loads(row.kwargs or "{}")).pk)
    return ids


def fire_rows(known: list[Any]) -> None:
    """Start the due rows directly. Through the broker, two beats would start two runs, a wiped Redis none."""
    # `is_due` may save a one-off or expiring row, so those are always read afresh first.
    due = [row.pk for row in known if row.one_off or row.expires or _is_due(row)]
    for row in filter(_is_due, starting_rows(pk__in=due) if due else []):
        unfired, now = PeriodicTask.objects.filter(pk=row.pk, last_run_at=row.last_run_at), timezone.now()
        with timed_transaction():
            if unfired.update(last_run_at=now, total_run_count=row.total_run_count + 1):
                _start(ModelEntry(row, app=app))


def skip_rows(until: datetime) -> None:
    """Count the rows as fired up to this moment."""
    rows = PeriodicTask.objects.enabled().filter(task=START_TASK)
    rows.filter(clocked__clocked_time__lte=until).update(enabled=False)
    rows.filter(clocked=None).update(last_run_at=until)


def _is_due(row: Any) -> bool:
    return bool(ModelEntry(copy.copy(row), app=app).is_due().is_due)  # which fills in last_run_at


def _start(entry: ModelEntry) -> None:
    try:
        task = find_task(*entry.args, **entry.kwargs)
    except (ValidationError, TypeError) as error:
        logger.error("The periodic task %r cannot start: %s", entry.name, error)
        return
    with locked(task.pk):
        if Task.objects.filter(pk=task.pk, enabled=True, paused=False).exists():
            start_ticks(task, [timezone.now()])


@app.task(name=START_TASK, shared=False)
def start_task(name: str, owner: str | None = None) -> str:
    """For the admin's "Run selected tasks"."""
    try:
        return str(run_now(find_task(name, owner), started_by=StartedBy.TICK).pk)
    finally:
        connection.close()


class RowScheduler(Scheduler, DatabaseScheduler):
    rows_read_at = -math.inf
    rows: list[Any] = []

    def setup_schedule(self) -> None:
        read: Any = super().setup_schedule
        while unless_database_is_away(read, otherwise=False) is False:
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

    def fire(self) -> None:
        super().fire()
        fire_rows(self.rows)


@receiver(pre_delete, sender=Task)
def keep_named_task(instance: Task, **_: Any) -> None:
    if row := rows_starting(Task.objects.filter(pk=instance.pk)).first():
        raise Refused(f"The periodic task {row.name} starts {instance}. Change that first.")


@receiver(pre_save, sender=Task)
def keep_tasks_name(instance: Task, **_: Any) -> None:
    if stored := before_renaming(instance):
        keep_named_task(stored)
