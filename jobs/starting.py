"""Starting runs on someone's behalf."""

from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

from jobs import lifecycle
from jobs.guard import locked
from jobs.models import Run, Task
from jobs.outcomes import Refused
from jobs.registry import find_job


def start(kind: str, input: object, *, principal: User, **links: Any) -> Run:
    """Check the principal's right and the input, and queue a run. `links` are further fields of the run."""
    find_job(kind).validate(principal, input)
    return lifecycle.enqueue(Run(kind=kind, input=input, principal=principal, **links))


def run_now(task: Task, input: dict[str, Any] | None = None, cause: Run | None = None) -> Run:
    """Run a task outside its schedule, with `input` merged over its own for this run alone."""
    merged = task.input | (input or {})
    find_job(task.kind).validate(task.owner, merged)
    return enqueue_for(task, run_of(task, input=merged, cause=cause))


def run_of(task: Task, **fields: Any) -> Run:
    lane = "" if task.overlap == Task.Overlap.ALLOW else f"task:{task.pk}"
    own = {"kind": task.kind, "input": task.input, "principal_id": task.owner_id}
    return Run(task=task, guard=task.pk, lane=lane, **(own | fields))


def enqueue_for(task: Task, run: Run) -> Run:
    with locked(task.pk):
        if not Task.objects.filter(pk=task.pk).update(last_run_at=timezone.now()):
            raise Refused(f"The task {task} has been deleted.")
        return lifecycle.enqueue(run)
