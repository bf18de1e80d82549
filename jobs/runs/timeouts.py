"""How long a run may take, and how long it waits before it goes again."""

import random
from datetime import datetime, timedelta

from django.utils import timezone

from jobs.conf import conf
from jobs.models import Run
from jobs.outcomes import NOT_RETRIED
from jobs.registry import JOBS

FIRST_RETRY_SECONDS = 2
LONGEST_RETRY_SECONDS = 3600
LONGEST_OUTAGE_PAUSE = 120
YEAR = 365 * 86_400


def deadline(run: Run) -> datetime | None:
    """Return the deadline of a run that is being claimed. Time spent waiting for a place does not count."""
    if run.deadline:
        return run.deadline + (timezone.now() - run.held_back_at) if run.held_back_at else run.deadline
    job = JOBS.get(run.kind)
    seconds = None if job is None or job.times_itself else _task_timeout(run) or job.timeout
    return _in(seconds) if seconds else None


def time_limit(run: Run, asked: float | None, usual: float) -> float:
    """For a job that times itself: the shorter of its input's limit and its task's."""
    return min(filter(None, [asked, _task_timeout(run)]), default=usual)


def _task_timeout(run: Run) -> int | None:
    return run.task.timeout if run.task else None


def retry_time(run: Run, code: str) -> datetime | None:
    """Return when to retry a failed run, or None if it is not retried."""
    if code in NOT_RETRIED or run.kind not in JOBS:
        return None
    allowed = run.task.retries if run.task else JOBS[run.kind].retries
    first = run.task.retry_delay if run.task else FIRST_RETRY_SECONDS
    seconds = min(first * 2**run.retries, max(first, LONGEST_RETRY_SECONDS))
    return _in(seconds * random.uniform(1, 1.1)) if run.retries < allowed else None


def time_after_outage(since: datetime, asked: float | None) -> datetime:
    """Return when to ask a service again that has been unavailable `since`, and `asked` for some seconds.

    The pauses stay short, since other runs wait in the lane.
    """
    usual = min((timezone.now() - since).total_seconds() / 4, LONGEST_OUTAGE_PAUSE)
    return _in(max(1, min(asked or usual, YEAR)))


def takeover_time(run: Run) -> datetime | None:
    """Return when to resume a run whose worker died, or None for at once.

    Repeated takeovers get a random, growing delay, which separates a run that kills workers from the others.
    """
    return _in(random.uniform(0, conf.lease_seconds * 2 ** (run.stalls - 1))) if run.stalls else None


def _in(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)
