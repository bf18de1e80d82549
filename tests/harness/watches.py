import asyncio
from types import SimpleNamespace
from uuid import uuid4

from django.utils import timezone

from jobs.models import Task
from jobs.tasks.ticks import fire_due
from jobs.tasks.watching.checks import check_due


def fire():
    """Have a tick of every scheduled task come now."""
    Task.objects.exclude(next_run_at=None).update(next_run_at=(now := timezone.now()))
    fire_due(now)


def check():
    """Play a worker's part for the watches that are due."""
    asyncio.run(check_due(SimpleNamespace(worker_id=uuid4(), draining=False)))
