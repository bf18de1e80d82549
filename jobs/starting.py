"""Starting runs on someone's behalf."""

from datetime import UTC
from functools import lru_cache
from typing import Any
from uuid import UUID, uuid5

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from jobs.conf import conf
from jobs.db.guard import locked
from jobs.db.statements import Prepared, prepared
from jobs.models import Run, Task
from jobs.models.run import StartedBy
from jobs.outcomes import DISABLED, PAUSED, Refused
from jobs.registry import find_job
from jobs.runs import lifecycle
from jobs.runs.lineage import new_run, run_of

# A task's runs, by what started them.
TICKS = Q(scheduled_for__isnull=False) | Q(started_by=StartedBy.WATCH)  # with those that follow for items
WEBHOOKS = Q(started_by=StartedBy.WEBHOOK)
TRIGGERED = Q(started_by=StartedBy.TRIGGER)


class BacklogFull(Refused):
    """The user has as many queued runs as are allowed."""


def start(kind: str, input: object, *, principal: User, **links: Any) -> Run:
    """Check the principal's right and the input, and queue a run. `links` are for `lineage.new_run`."""
    find_job(kind).validate(principal, input)
    require_room(principal.pk)
    return lifecycle.enqueue(new_run(kind, input, principal=principal, **links))


def run_now(task: Task, input: dict[str, Any] | None = None, **fields: Any) -> Run:
    """Run a task outside its schedule, with `input` merged over its own for this run alone."""
    merged = task.input | (input or {})
    task.require_editor(task.owner)
    find_job(task.kind).validate(task.principal, merged)
    return _enqueue(task, run_of(task, input=merged, **fields))


def start_or_skip(task: Task, **fields: Any) -> Run:
    """Queue a run for a trigger or a webhook, or record a skipped run that says why not."""
    with locked(task.pk):
        if Task.objects.filter(pk=task.pk, enabled=False).exists():  # it may have changed since it was read
            return lifecycle.skip(run_of(task, **fields), DISABLED, f"The task {task} is disabled.")
        return enqueue_or_skip(task, run_of(task, **fields))


def skip_unwanted(task: Task) -> None:
    """Skip the unstarted runs that a paused or disabled task would not queue. Manual runs are kept."""
    if task.enabled and not task.paused:
        return
    code, unwanted = (PAUSED, TICKS) if task.enabled else (DISABLED, TICKS | WEBHOOKS | TRIGGERED)
    with locked(task.pk):
        unstarted = task.runs.live().filter(unwanted, started_at=None).only("guard")
        for run in unstarted.order_by("-created_at"):  # newest first, so that the lane is handed on once
            lifecycle.stop(run, {"code": code, "message": f"The task {task} was {code} before it started."})


def stable_id(run: Run) -> UUID:
    """Return an id that is the same for a run that does this work again, after a backup is restored.

    It comes from the tick or the webhook's delivery that led to the run. With neither, it is the run's own.
    """
    if run.parent and run.key:
        return uuid5(stable_id(run.parent), run.key)
    if run.task_id and run.scheduled_for:
        return uuid5(run.task_id, run.scheduled_for.astimezone(UTC).isoformat())
    if run.task_id and run.started_by == StartedBy.WEBHOOK and run.key:
        return uuid5(run.task_id, run.key)
    if run.started_by == StartedBy.TRIGGER and run.task_id and run.cause:
        earlier = run.cause.effects.filter(task=run.task_id, created_at__lt=run.created_at).count()
        return uuid5(stable_id(run.cause), f"{run.task_id} {earlier}")  # it may trigger one task twice
    return run.pk


def enqueue_or_skip(task: Task, run: Run) -> Run:
    """Queue the run or, if the backlog is full, record it as skipped: there is no caller to refuse."""
    with locked(task.pk):
        try:
            return _enqueue(task, run)
        except BacklogFull as refusal:
            return lifecycle.skip(run, "backlog", str(refusal))


def _enqueue(task: Task, run: Run) -> Run:
    with locked(task.pk):
        stored = Task.objects.filter(pk=task.pk)
        if not (stored.exists() if run.dry_run else stored.update(last_run_at=timezone.now())):
            raise Refused(f"The task {task} has been deleted.")
        if run.status != Run.Status.WAITING:  # whoever made it wait has bounded those
            require_room(run.principal_id)
        return lifecycle.enqueue(run)


def has_room(principal_id: int, attended: bool = False, count: int = 1) -> bool:
    most = conf.max_queued - count
    return most >= 0 and not _queued_after(most)(principal_id, attended).run()


@lru_cache
def _queued_after(count: int) -> Prepared[Any]:
    def query(principal_id: Any, attended: Any) -> QuerySet[Run, Any]:
        return Run.objects.queued_for(principal_id, attended).values_list("pk")[count : count + 1]

    return prepared(query)


def require_room(principal_id: int, attended: bool = False) -> None:
    if not has_room(principal_id, attended):
        raise BacklogFull(
            f"{conf.max_queued:,} of this user's runs are queued, which is NIGHTCREW_MAX_QUEUED."
        )
