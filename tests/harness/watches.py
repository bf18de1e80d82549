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


def feed(*entries):
    """Each entry is an id, which may be empty, and a title, whose first word is in its link."""
    items = "".join(
        f"<item><title>{title}</title><link>https://news.example/{title.split()[0]}</link><guid>{id}</guid></item>"
        for id, title in entries
    )
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{items}</channel></rss>'
