"""The tasks that need a person's attention, as Home, the health check, the metrics and `doctor` list them."""

from collections.abc import Iterator

from django.db.models import QuerySet

from jobs.models import Task
from jobs.models.silence import is_overdue
from jobs.tasks import ceilings


def overdue(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.filter(is_overdue()).order_by("name")


def at_ceiling(tasks: QuerySet[Task]) -> Iterator[tuple[Task, str]]:
    """Each with its reason. A ceiling that many tasks share is measured once."""
    reasons: dict[object, str | None] = {}
    for task in tasks.filter(enabled=True, paused=False).exclude(ceiling_reached="").order_by("name"):
        key = task.pk if task.has_ceiling else (task.ceiling_reached, task.owner_id, task.run_as_id)
        if key not in reasons:
            reasons[key] = ceilings.reason_held(task)
        if reason := reasons[key]:
            yield task, reason


def counts() -> dict[str, int]:
    tasks = Task.objects.all()
    return {"overdue": overdue(tasks).count(), "at_ceiling": sum(1 for _ in at_ceiling(tasks))}


def summary() -> str:
    """Empty if no task of the installation needs attention. It names none."""
    found = ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in counts().items() if count)
    return found and f"Tasks need attention: {found}. Home lists them."
