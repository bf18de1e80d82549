"""Turning a task's due ticks into runs, once, however many beats try."""

import logging
from collections import deque
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import receiver

from jobs import lifecycle
from jobs.guard import locked
from jobs.models import Task
from jobs.outages import is_outage
from jobs.schedules.cron import SECOND, Schedule
from jobs.starting import enqueue_for, run_of

logger = logging.getLogger(__name__)

ON_TIME = timedelta(minutes=1)
CATCH_UP_WINDOW = timedelta(hours=1)


def fire_due(now: datetime) -> None:
    for task in Task.objects.filter(next_run_at__lte=now).order_by("next_run_at"):
        try:
            fire(task, now)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Could not fire the task %s", task.pk)


def fire(task: Task, now: datetime) -> None:
    schedule, due = task.schedule, task.next_run_at
    if not (schedule and due):
        return
    ticks, next_run_at = _ticks_to_run(task, schedule, due, now), schedule.after(now)
    with locked(task.pk):
        unchanged = Task.objects.filter(pk=task.pk, next_run_at=due, cron=task.cron, timezone=task.timezone)
        if not unchanged.update(next_run_at=next_run_at):
            return
        task.refresh_from_db()
        # A clock that is behind can set the schedule back to a tick that has fired.
        fired = set(task.runs.filter(scheduled_for__gte=due).values_list("scheduled_for", flat=True))
        ticks = [tick for tick in ticks if tick not in fired]
        if due not in ticks and due not in fired:
            until = ticks[0] if ticks else next_run_at
            gap = f"from {due:%Y-%m-%d %H:%M:%S} to before {until:%Y-%m-%d %H:%M:%S} UTC"
            lifecycle.skip(run_of(task, scheduled_for=due), "missed", f"No beat fired the ticks {gap}.")
        _start(task, ticks)


def _ticks_to_run(task: Task, schedule: Schedule, due: datetime, now: datetime) -> list[datetime]:
    window = ON_TIME if task.catch_up == Task.CatchUp.NONE else CATCH_UP_WINDOW
    ticks = takewhile(lambda tick: tick <= now, schedule.ticks(max(due - SECOND, now - window)))
    return list(ticks if task.catch_up == Task.CatchUp.ALL else deque(ticks, maxlen=1))


def _start(task: Task, ticks: list[datetime]) -> None:
    """Ticks that are caught up together queue behind one another, rather than count as overlapping."""
    live = list(task.runs.live().order_by("-created_at")) if ticks else []
    if live and task.overlap == Task.Overlap.SKIP:
        for tick in ticks:
            lifecycle.skip(run_of(task, scheduled_for=tick), "overlap", f"Run {live[-1].pk} had not ended.")
        return
    if task.overlap == Task.Overlap.REPLACE:
        for run in live:
            lifecycle.abort(run, "Replaced by the task's next tick.")
    for tick in ticks:
        enqueue_for(task, run_of(task, scheduled_for=tick))


@receiver(pre_delete, sender=Task)
def abort_runs_of_deleted_task(instance: Task, **_: Any) -> None:
    with locked(instance.pk):
        for run in instance.runs.live().order_by("-created_at"):
            lifecycle.abort(run, f"Its task, {instance}, was deleted.")
