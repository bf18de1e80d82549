"""The sweep: every few seconds, each worker picks up work left by a dead worker or a lost message."""

import logging
from collections.abc import Callable, Container, Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from jobs.broker import dispatch
from jobs.broker.app import CHAT_QUEUE
from jobs.conf import conf
from jobs.db.guard import Busy
from jobs.db.outages import is_outage
from jobs.db.statements import prepared
from jobs.models import Run, Worker
from jobs.runs import lifecycle
from jobs.worker.lease import Lease

logger = logging.getLogger(__name__)

CHUNK = 1_000


def interval() -> float:
    return float(conf.lease_seconds * 2 / 15)


def sweep(lease: Lease, held: Container[UUID | None], queues_with_room: list[str]) -> None:
    """`held` has the fences of the attempts that this worker is working on."""
    now = timezone.now()
    _reap_workers(lease)
    _for_each(_orphaned().run(), lifecycle.take_over)
    _for_each([run for run in _held_by(lease.worker_id).run() if run.fence not in held], lifecycle.take_over)
    _for_each(_overdue(now).run(), lifecycle.time_out)
    _for_each(_due(now).run(), lifecycle.wake_if_due)
    _for_each(_unsettled(now).run(), lifecycle.settle)
    for queue in queues_with_room:
        _republish(queue)


def _some(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.only("guard", "fence")[:CHUNK]


_running, _lapsed = Run.objects.filter(status=Run.Status.RUNNING), Worker.objects.filter(expires_at__lt=Now())
_lapsed_workers = prepared(lambda: _lapsed)
_orphaned = prepared(lambda: _some(_running.exclude(worker__in=Worker.objects.all())))
_held_by = prepared(lambda worker: _running.filter(worker=worker).only("guard", "fence"))
_overdue = prepared(
    lambda now: _some(Run.objects.live().filter(deadline__lte=now, stop__isnull=True, held_back_at=None))
)
_due = prepared(lambda now: _some(Run.objects.filter(status=Run.Status.WAITING, wake_at__lte=now)))
_unsettled = prepared(lambda now: _some(Run.objects.filter(settle_at__lte=now)))


def _reap_workers(lease: Lease) -> None:
    for worker in _lapsed_workers().run():
        # Asked after the query, which may itself have hung through an outage.
        if lease.may_reap and _lapsed.filter(pk=worker.pk).delete()[0]:
            logger.warning("The lease of worker %s has lapsed: taking over its runs", worker)


def _for_each(runs: Iterable[Run], action: Callable[[Run], object]) -> None:
    for run in runs:
        try:
            action(run)
        except Busy:
            logger.debug("Run %s is left to the next sweep: its guard is busy", run.pk)
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("The sweep passes over run %s", run.pk)


def _republish(queue: str) -> None:
    """Publish again the runs whose messages seem lost, since a worker with room has not received them."""
    attended, before = queue == CHAT_QUEUE, timezone.now() - timedelta(seconds=2 * interval())
    _for_each(
        _lost(attended, before).run(),
        lambda run: _published_before(attended, before).filter(pk=run.pk).update(published_at=None),
    )
    for (principal_id,) in _unpublished(attended).run():
        dispatch.publish(principal_id, attended)


def _published_before(attended: Any, moment: Any) -> QuerySet[Run]:
    return Run.objects.claimable().filter(attended=attended, published_at__lt=moment)


_lost = prepared(lambda attended, moment: _some(_published_before(attended, moment)))


@prepared
def _unpublished(attended: Any) -> QuerySet[Run, Any]:
    return (
        Run.objects.claimable()
        .filter(attended=attended, published_at=None)
        .values_list("principal")
        .distinct()
    )
