"""Whether a ceiling is holding a task's runs back: its own, its user's or the installation's."""

from jobs.accounting import budgets
from jobs.models import Task
from jobs.runs.lineage import run_of


def reason_held(task: Task) -> str | None:
    """Describe the ceiling that holds the task back. It is recomputed, so a raised limit shows at once."""
    return budgets.spent(run_of(task)) if task.ceiling_reached else None


def is_newly_reached(task: Task) -> bool:
    """Mark the task with the ceiling that it is at. True once for each ceiling, amount and period."""
    ceiling = budgets.first_reached(run_of(task))
    if ceiling is None:
        return False
    mark = ceiling.identity
    return bool(Task.objects.filter(pk=task.pk).exclude(ceiling_reached=mark).update(ceiling_reached=mark))


def clear(task: Task) -> None:
    Task.objects.filter(pk=task.pk).update(ceiling_reached="")
