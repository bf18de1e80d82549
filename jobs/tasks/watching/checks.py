"""Scheduled checks. Beat marks a watch as due, a worker looks at it, and only news or a fault makes a run.

Most find nothing, so they are claimed and recorded in bulk, and take no guard.
"""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from jobs.db.guard import locked
from jobs.db.statements import Among, prepared
from jobs.models import Restore, Task, Watch, WatchItem, Worker
from jobs.models.sources import Found, SourceError
from jobs.rights import may_act_as
from jobs.tasks.ticks import queue_ticks
from jobs.tasks.watching import items
from jobs.tasks.watching.looks import Look
from jobs.worker.database import in_background, query
from jobs.worker.executor.host import Host, after_sweep
from jobs.worker.lease import Lease

logger = logging.getLogger(__name__)

AT_ONCE = 100  # in one worker
GATHERING_SECONDS = 0.5  # how long a finished check waits for others, to be recorded with them

_busy: set[UUID] = set()  # the workers of this process that are checking


@dataclass(frozen=True)
class Check:
    task_id: UUID
    tick: datetime
    look: Look | None  # None if it cannot be made. Its run will say why
    is_unsettled: bool  # items are pending, or its task has been failing
    precheck_digest: str


def start_if_due(host: Host) -> None:
    lease = host.lease
    if not (lease.draining or lease.worker_id in _busy) and _due(lease.worker_id).run():
        host.submit(check_due(lease))


after_sweep.append(start_if_due)


async def check_due(lease: Lease) -> None:
    """Check watches until none is due."""
    if (worker_id := lease.worker_id) in _busy:
        return
    _busy.add(worker_id)
    in_background.set(True)
    running: dict[asyncio.Task[bool], UUID] = {}
    try:
        while True:
            for check in [] if lease.draining else await query(_claim, worker_id, set(running.values())):
                running[asyncio.create_task(_is_quiet(check))] = check.task_id
            if not running:
                return
            done, _ = await asyncio.wait(running, timeout=GATHERING_SECONDS)
            quiet = [running[each] for each in done if each.result()]
            await query(_record, quiet, [running.pop(each) for each in done])
    except Exception:
        logger.exception("The checks of watches failed, and are left to the next sweep")
    finally:
        _busy.discard(worker_id)


def _free(worker_id: Any) -> Q:
    """A claim lasts as long as its worker's lease."""
    return Q(worker=None) | Q(worker=worker_id) | ~Q(worker__in=Worker.alive().values("pk"))


@prepared
def _due(worker_id: Any) -> QuerySet[Watch, Any]:
    is_held = Exists(Restore.objects.filter(restored_at__gte=OuterRef("task__created_at")))
    due = Watch.objects.filter(_free(worker_id), ~is_held, due_at__isnull=False)
    return due.order_by("due_at").values_list("pk")[: 2 * AT_ONCE]


@prepared
def _claimed(ids: Any, worker_id: Any) -> QuerySet[Watch, Any]:
    columns: list[Any] = [
        *("pk", "due_at", "task__owner", Coalesce("task__run_as__user", "task__owner")),
        Exists(WatchItem.objects.filter(task=OuterRef("pk"), status__in=items.PENDING)),
        *(
            "task__failures",
            "task__precheck_digest",
            "task__watch",
            "task__precheck",
            "task__timezone",
            "scope",
            "cursor",
            "version",
        ),
    ]
    return Watch.objects.filter(pk__in=Among(ids), worker=worker_id, due_at__isnull=False).values_list(
        *columns
    )


def _claim(worker_id: UUID, running: Collection[UUID]) -> list[Check]:
    if not (ids := [pk for (pk,) in _due(worker_id).run() if pk not in running][: AT_ONCE - len(running)]):
        return []
    Watch.objects.filter(_free(worker_id), pk__in=ids, due_at__isnull=False).update(worker=worker_id)
    rows = _claimed(ids, worker_id).run()
    users = get_user_model()._base_manager.in_bulk({user for row in rows for user in row[2:4]})
    is_allowed = cache(
        lambda owner, principal: users[principal].is_active and may_act_as(users[owner], users[principal])
    )
    checks = []
    for pk, tick, owner, principal, has_pending, failures, digest, watch, precheck, zone, *position in rows:
        try:
            look = (
                Look.of(pk, users[principal], (watch, precheck), zone, position)
                if is_allowed(owner, principal)
                else None
            )
        except (
            Exception
        ) as error:  # a plugin's source may raise anything, and the others must still be checked
            if not isinstance(error, ValidationError | PermissionDenied):
                logger.exception("Could not read the watch of the task %s", pk)
            look = None
        checks.append(Check(pk, tick, look, bool(has_pending or failures), digest))
    return checks


async def _is_quiet(check: Check) -> bool:
    """Return True if all that is left to store is when it looked."""
    try:
        if look := check.look:
            found = await look.find()
            if not (look.is_moved_by(found) or check.is_unsettled or _has_other_bytes(check, look, found)):
                return True
            await query(_store, check, look, found)
            return False
    except (SourceError, PermissionDenied):
        pass
    except Exception:
        logger.exception("Could not check the watch of the task %s", check.task_id)
    await query(_start, check)  # its run looks again, and fails if the fault has lasted
    return False


def _has_other_bytes(check: Check, look: Look, found: Found) -> bool:
    return not look.asked[0] and look.digest_after(found) != check.precheck_digest


def _store(check: Check, look: Look, found: Found) -> None:
    with locked(check.task_id):
        pending = items.pending(check.task_id)
        last = pending.aggregate(last=Max("pk"))["last"] or 0
        look.store(found)  # if another look has come between, what that stored counts
        if _has_other_bytes(check, look, found):
            _start(check)
        elif look.asked[0] and pending.filter(pk__gt=last).exists():
            _start(check, waits_if=(Task.Overlap.SKIP, Task.Overlap.QUEUE))
        elif look.asked[0] and last:  # replacing a run for the same items, at every tick, would never end
            _start(check, waits_if=(Task.Overlap.SKIP, Task.Overlap.QUEUE, Task.Overlap.REPLACE))


def _start(check: Check, waits_if: Collection[str] = ()) -> None:
    """With an `overlap` of `waits_if`, a live run is left to be followed by another when it ends."""
    with locked(check.task_id):
        task = Task.objects.filter(pk=check.task_id, enabled=True, paused=False).first()
        if task is None or task.runs.filter(scheduled_for=check.tick).exists():
            return
        if not (task.overlap in waits_if and task.runs.live().filter(guard=task.pk, dry_run=False).exists()):
            queue_ticks(task, [check.tick])


def _record(quiet: list[UUID], done: list[UUID]) -> None:
    now = timezone.now()
    if quiet:
        Watch.objects.filter(pk__in=quiet).update(checked_at=now, due_at=None, worker=None)
    if others := set(done).difference(quiet):
        Watch.objects.filter(pk__in=others).update(due_at=None, worker=None)
