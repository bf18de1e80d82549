"""What follows the end of a task's run. Each receiver stands alone, so one that fails holds up no other."""

import logging
from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Exists, F, OuterRef, Q
from django.dispatch import receiver

from jobs.kinds.delivery import announce
from jobs.models import Destination, Run, Task, Trigger, WatchItem
from jobs.models.run import StartedBy
from jobs.models.triggers import On
from jobs.outcomes import CEILING
from jobs.runs import lifecycle
from jobs.runs.lineage import run_of
from jobs.schemas import reason_of
from jobs.signals import OnlyIf, concerning, run_finished
from jobs.starting import skip_unwanted, start_or_skip
from jobs.tasks import ceilings
from jobs.tasks.watching import items

logger = logging.getLogger(__name__)

_unlike_the_run = Q(failures__gt=0) | ~Q(precheck_digest=OuterRef("precheck_digest"))
HAS_NEWS = OnlyIf(
    Q(new_state__isnull=False) | Exists(Task.objects.filter(_unlike_the_run, pk=OuterRef("task")))
)
HAS_DESTINATIONS = OnlyIf(Exists(Destination.objects.filter(task=OuterRef("task"))))
_open = [WatchItem.Status.WAITING, WatchItem.Status.TAKEN]
HAS_ITEMS = OnlyIf(Exists(WatchItem.objects.filter(task=OuterRef("task"), status__in=_open)))
HAS_TRIGGERS = OnlyIf(Exists(Trigger.objects.filter(upstream=OuterRef("task"))))


def for_tasks(test: Callable[[Run], object]) -> Callable[..., Any]:
    return concerning(lambda run: run.task_id and not run.dry_run and test(run))


def _task_of(run: Run) -> Task | None:
    return None if run.status == Run.Status.SKIPPED else run.task


@receiver(run_finished, dispatch_uid="nightcrew.remember_state")
@for_tasks(lambda run: HAS_NEWS)
def remember(run: Run, **_: Any) -> None:
    if not (run.task and run.status == Run.Status.SUCCEEDED):
        return
    state = {} if run.new_state is None else {"state": run.new_state}
    # A run with another input has not done the task's own work on what the precheck saw.
    seen = {"precheck_digest": run.precheck_digest} if run.input == run.task.input else {}
    Task.objects.filter(pk=run.task.pk).update(failures=0, **state, **seen)


@receiver(run_finished, dispatch_uid="nightcrew.count_failure")
@for_tasks(lambda run: run.error)
def count_failure(run: Run, **_: Any) -> None:
    if not (run.task and run.status == Run.Status.FAILED) or items.is_items_fault(run):
        return
    task = Task.objects.filter(pk=run.task.pk)
    task.update(failures=F("failures") + 1)
    if task.filter(paused=False, pause_after__gt=0, failures__gte=F("pause_after")).update(
        paused=True, next_run_at=None
    ):
        logger.warning(
            "Paused the task %s, which has failed %s times in a row", run.task.pk, run.task.pause_after
        )
        run.record("task_paused", failures=run.task.pause_after)
        announce(run, "task.paused", run.task.destinations.all())
        skip_unwanted(task.get())


@receiver(run_finished, dispatch_uid="nightcrew.settle_items")
@for_tasks(lambda run: HAS_ITEMS)
def settle_items(run: Run, **_: Any) -> None:
    """It comes after `count_failure`, so that a task which that has paused starts no further run."""
    if run.task:
        items.settle(run, run.task)


@receiver(run_finished, dispatch_uid="nightcrew.report_ceiling")
@concerning(lambda run: run.task_id and run.error and run.error["code"] in (CEILING, "budget"))
def report_ceiling(run: Run, **_: Any) -> None:
    if run.task and not run.dry_run and ceilings.is_newly_reached(run.task):
        announce(run, "task.at_ceiling", run.task.destinations.all())


@receiver(run_finished, dispatch_uid="nightcrew.deliver")
@for_tasks(lambda run: HAS_DESTINATIONS)
def deliver(run: Run, **_: Any) -> None:
    if (task := _task_of(run)) and not (run.silent and run.status == Run.Status.SUCCEEDED):
        announce(run, f"run.{run.status}", task.destinations.filter(on__in=On.matching(run.status)))


@receiver(run_finished, dispatch_uid="nightcrew.trigger")
@for_tasks(lambda run: HAS_TRIGGERS)
def trigger(run: Run, **_: Any) -> None:
    if not (task := _task_of(run)):
        return
    upstream = {
        "task": task.name,
        "run": str(run.pk),
        "status": run.status,
        "result": run.result,
        "error": run.error,
    }
    fired = task.triggers.filter(on__in=On.matching(run.status, run.silent))
    chosen = fired.select_related("task").order_by("task", "pk")
    for each in {(each.task_id, str(each.input), str(each.passes)): each for each in chosen}.values():
        started = _start_downstream(
            each, run, {"upstream": upstream} | ({"files": each.passes} if each.files else {})
        )
        run.record("triggered", task=each.task.name, run=str(started.pk), status=started.status)


def _start_downstream(trigger: Trigger, cause: Run, context: dict[str, Any]) -> Run:
    links: dict[str, Any] = {"started_by": StartedBy.TRIGGER, "cause": cause, "context": context}
    try:
        return start_or_skip(trigger.task, input=trigger.merged_input(), **links)
    except (ValidationError, PermissionDenied) as error:  # the task has changed since the trigger was saved
        problem = f"The input of {trigger.upstream}'s trigger does not fit. {reason_of(error)}"
        return lifecycle.skip(run_of(trigger.task, **links), "input", problem)
