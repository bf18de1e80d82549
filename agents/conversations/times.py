"""What a model is told about time: whose zone counts, and when a task's run was due."""

from datetime import timedelta

from django.utils import timezone
from django.utils.timesince import timesince

from agents.models.profile import zone_of
from jobs.models import Run
from jobs.models.schedules import local_time

LATE = timedelta(minutes=5)


def zone_for(run: Run) -> str:
    """A task's work goes by the task's zone, and any other by its user's."""
    return run.charged_to.timezone if run.charged_to else zone_of(run.principal_id)


def tick_of(run: Run) -> str:
    """Say when the run was due and, if it is late, by how much. Empty unless a schedule started it."""
    if not (run.task and run.scheduled_for):
        return ""
    late = f", and is {delay} late" if (delay := delay_of(run)) else ""
    return f"The task {run.task} was due on {local_time(run.scheduled_for, run.task.timezone)}{late}."


def delay_of(run: Run) -> str:
    """How long after its tick the run started, in words, or empty if it was about on time."""
    started = run.started_at or timezone.now()
    if run.scheduled_for and started - run.scheduled_for > LATE:
        return timesince(run.scheduled_for, started).replace("\xa0", " ")
    return ""
