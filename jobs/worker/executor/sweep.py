"""The sweep: every few seconds, each worker picks up work left by a dead worker or a lost message."""

import logging
from collections.abc import Callable, Container
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from jobs.broker import dispatch
from jobs.broker.app import CHAT_QUEUE
from jobs.conf import conf
from jobs.db.guard import Busy
from jobs.db.outages import is_outage
from jobs.models import Run, Worker
from jobs.runs import lifecycle
from jobs.worker.lease import Lease

logger = logging.getLogger(__name__)

CHUNK = 1_000


def interval() -> float:
    return float(conf.lease_seconds * 2 / 15)


def sweep(lease: Lease, held: Container[UUID | None], queues_with_room: list[str]) -> None:
    """`held` has the fences of the attempts that this worker is working on."""
    now, running = timezone.now(), Run.objects.filter(status=Run.Status.RUNNING)

    _reap_workers(lease)
    _for_each(running.exclude(worker__in=Worker.objects.all()), lifecycle.take_over)
    own = running.filter(worker=lease.worker_id).values_list("fence", flat=True)
    if dropped := [fence for fence in own if fence not in held]:
        _for_each(running.filter(fence__in=dropped[:CHUNK]), lifecycle.take_over)
    overdue = Run.objects.live().filter(deadline__lte=now, stop__isnull=True, held_back_at=None)
    _for_each(overdue, lifecycle.time_out)
    _for_each(Run.objects.filter(status=Run.Status.WAITING, wake_at__lte=now), lifecycle.wake_if_due)
    _for_each(Run.objects.filter(settle_at__lte=now), lifecycle.settle)
    for queue in queues_with_room:
        _republish(queue)


def _reap_workers(lease: Lease) -> None:
    for worker in Worker.objects.filter(expires_at__lt=Now()):
        # Asked after the query, which may itself have hung through an outage.
        if lease.may_reap and Worker.objects.filter(pk=worker.pk, expires_at__lt=Now()).delete()[0]:
            logger.warning("The lease of worker %s has lapsed: taking over its runs", worker)


def _for_each(runs: QuerySet[Run], action: Callable[[Run], object]) -> None:
    for run in runs.only("guard", "fence")[:CHUNK]:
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
    claimable = Run.objects.claimable().filter(attended=queue == CHAT_QUEUE)
    stale = claimable.filter(published_at__lt=timezone.now() - timedelta(seconds=2 * interval()))
    _for_each(stale, lambda run: stale.filter(pk=run.pk).update(published_at=None))
    for principal_id in claimable.filter(published_at=None).values_list("principal", flat=True).distinct():
        dispatch.publish(principal_id, queue == CHAT_QUEUE)
