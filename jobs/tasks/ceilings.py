"""A task's daily and monthly ceilings on the cost of its runs and of all that they send out."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.db.models import Q, Sum
from django.utils import timezone

from jobs.models import Run, Task


def ceilings(run: Run) -> list[tuple[str, Decimal, datetime]]:
    """Each one's name, its limit, and the start of its period in the task's time zone."""
    task = Task.objects.filter(pk=run.charged_to_id).first() if run.charged_to_id else None
    if task is None:
        return []
    today = (
        timezone.now().astimezone(ZoneInfo(task.timezone)).replace(hour=0, minute=0, second=0, microsecond=0)
    )
    both = [
        ("daily", task.daily_cost_limit, today),
        ("monthly", task.monthly_cost_limit, today.replace(day=1)),
    ]
    return [(name, limit, since) for name, limit, since in both if limit is not None]


def reached_ceiling(run: Run) -> str | None:
    for name, limit, since in ceilings(run):
        runs = Run.objects.filter(
            Q(finished_at=None) | Q(finished_at__gte=since), charged_to=run.charged_to_id
        )
        spent = runs.aggregate(cost=Sum("cost"))["cost"] or 0
        if spent >= limit:
            return f"The task has spent ${spent:.4f}, and its {name} ceiling is ${limit:.4f}."
    return None
