"""Every change of an item's status, each made under its task's guard.

waiting -> taken -> done
   ^         |
   +- postponed | set_aside -> skipped
"""

import json
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from jobs.db.guard import locked
from jobs.kinds.delivery import announce
from jobs.models import Run, Task, WatchItem
from jobs.models.run import StartedBy
from jobs.outcomes import NOT_CONNECTED, SOURCE
from jobs.runs.lineage import run_of
from jobs.starting import enqueue_or_skip

Status = WatchItem.Status

PENDING = (Status.WAITING, Status.POSTPONED)
BATCH_LENGTH = 24_000  # characters, which a model's briefing shows whole
FAILURES_IN_COMPANY = 2  # after which an item goes alone
STRIKES = 3
SIDE_BY_SIDE = 10
EMPTY = {"key": "", "title": "", "data": None}  # the digest stays, since the source may still list the item
# These would fail any item. They count against one only if the task has succeeded since it first failed.
# A source's fault is not among them: a run with items meets one only in fetching their files, after a look.
GENERAL_FAULTS = {NOT_CONNECTED, "provider", "not_configured", "forbidden", "input", "disk", "budget", "gone"}


def pending(task_id: UUID) -> QuerySet[WatchItem]:
    return WatchItem.objects.filter(task=task_id, status__in=PENDING)


def any_for(run: Run) -> bool:
    return WatchItem.objects.filter(task=run.task_id, status__in=PENDING).exists() or _held_by(run).exists()


def next_batch(
    task_id: UUID, statuses: Sequence[str], most: int, new: Sequence[WatchItem] = ()
) -> list[WatchItem]:
    """The oldest items that fit in one run or, once there are no others, one that keeps failing."""
    items = WatchItem.objects.filter(task=task_id, status__in=statuses)
    batch: list[WatchItem] = []
    length = 0
    for item in [*items.filter(failures__lt=FAILURES_IN_COMPANY).order_by("pk")[:most], *new][:most]:
        if (length := length + len(json.dumps(item.data, ensure_ascii=False))) > BATCH_LENGTH and batch:
            break
        batch.append(item)
    return batch or list(items.order_by("failures", "pk")[:1])


def take(run: Run, task_id: UUID, most: int) -> list[WatchItem]:
    """Give the run its items. Asked again, as after a takeover, it gives the same ones."""
    if own := list(_held_by(run).order_by("pk")):
        return own
    if run.started_by != StartedBy.WATCH:
        WatchItem.objects.filter(task=task_id, status=Status.POSTPONED).update(status=Status.WAITING)
    batch = next_batch(task_id, [Status.WAITING], most)
    WatchItem.objects.filter(pk__in=[item.pk for item in batch]).update(status=Status.TAKEN, run=run)
    if batch and not run.lane:
        _follow_up(task_id, besides=run)
    return batch


def take_again(run: Run, ids: list[int]) -> list[WatchItem]:
    """Give a retry those of the items that no other run has or has dealt with."""
    free = WatchItem.objects.filter(task=run.task_id, pk__in=ids, status__in=[*PENDING, Status.SET_ASIDE])
    free.update(status=Status.TAKEN, run=run)
    return list(_held_by(run).order_by("pk"))


def settle(run: Run, task: Task) -> None:
    """Deal with an ended run's items, and start a run for those that are still waiting."""
    held, code = _held_by(run), run.error and run.error["code"]
    if run.status == Run.Status.SUCCEEDED:
        held.update(status=Status.DONE, error="")
    elif run.status != Run.Status.FAILED:
        held.update(status=Status.POSTPONED)
        return
    elif failed := list(held.defer("data")):
        _postpone(run, task, failed)
    elif code != SOURCE or run.started_by == StartedBy.WATCH:
        return  # the next would fail in the same way
    _follow_up(task.pk, besides=run)


def _postpone(run: Run, task: Task, failed: list[WatchItem]) -> None:
    error, item = run.error or {}, failed[0]
    is_strike = len(failed) == 1 and (error["code"] not in GENERAL_FAULTS or _others_succeed(item))
    is_out = is_strike and item.strikes + 1 >= STRIKES
    _held_by(run).update(
        status=Status.SET_ASIDE if is_out else Status.POSTPONED,
        failures=F("failures") + 1,
        strikes=F("strikes") + int(is_strike),
        first_failed_at=Coalesce("first_failed_at", run.finished_at),
        error=error["message"][:1000],
    )
    if is_out:
        run.record("item_set_aside", item=item.pk, title=item.title)
        announce(run, "item.set_aside", task.destinations.all())


def is_items_fault(run: Run) -> bool:
    """Whether a failed run had just one item, which keeps failing while others succeed."""
    ids = run.context.get("watched", {}).get("ids", [])
    return len(ids) == 1 and any(map(_others_succeed, WatchItem.objects.filter(pk__in=ids).defer("data")))


def _others_succeed(item: WatchItem) -> bool:
    successes = Run.objects.filter(task=item.task_id, status=Run.Status.SUCCEEDED, dry_run=False)
    return bool(item.first_failed_at and successes.filter(created_at__gte=item.first_failed_at).exists())


def _held_by(run: Run) -> QuerySet[WatchItem]:
    return WatchItem.objects.filter(task=run.task_id, status=Status.TAKEN, run=run)


def _follow_up(task_id: UUID, besides: Run | None = None) -> None:
    """Start one more run, unless one that has yet to take its items is there already."""
    waiting = WatchItem.objects.filter(task=task_id, status=Status.WAITING)
    task = waiting.exists() and Task.objects.filter(pk=task_id, enabled=True, paused=False).first()
    if not (task and task.watch):
        return
    others = (
        task.runs.live().filter(guard=task_id, dry_run=False).exclude(pk__in=[besides.pk] if besides else [])
    )
    admitted = list(others.values_list("admitted", flat=True)[:SIDE_BY_SIDE])
    if all(admitted) and len(admitted) < SIDE_BY_SIDE - 1:
        enqueue_or_skip(task, run_of(task, StartedBy.WATCH))


def try_again(task: Task, ids: Sequence[int] | None = None) -> int:
    """Put items that were set aside back among those that wait, and return how many."""
    with locked(task.pk):
        count = _set_aside(task, ids).update(status=Status.WAITING, strikes=0, first_failed_at=None)
        _follow_up(task.pk)
        return count


def dismiss(task: Task, ids: Sequence[int] | None = None) -> int:
    """Give up items that were set aside, and return how many. They never become news again."""
    with locked(task.pk):
        return _set_aside(task, ids).update(status=Status.SKIPPED, run=None, error="", **EMPTY)


def _set_aside(task: Task, ids: Sequence[int] | None) -> QuerySet[WatchItem]:
    return task.items.filter(Q() if ids is None else Q(pk__in=ids), status=Status.SET_ASIDE)


def forget(runs: Sequence[UUID]) -> None:
    """These runs are about to be deleted. An item that is not done keeps its content."""
    tasks = Run.objects.filter(pk__in=runs).values("task")
    given = WatchItem.objects.filter(task__in=tasks, run__in=runs)
    given.filter(status=Status.DONE).update(run=None, **EMPTY)
    given.filter(status__in=[*PENDING, Status.SET_ASIDE]).update(run=None, error="")


def prune(before: datetime) -> None:
    """Forget what old items said."""
    done = WatchItem.objects.filter(status=Status.DONE, seen_at__lt=before).exclude(key="")
    WatchItem.objects.filter(pk__in=done.values("pk")[:10_000]).update(**EMPTY)
