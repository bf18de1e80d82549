"""Celery messages. One holds a run's id and only wakes a worker; the backlog stays in the database."""

import signal
from functools import partial
from uuid import UUID, uuid4

from celery import current_app
from django.db import connection, transaction
from django.utils import timezone

from jobs.broker.courier import Courier
from jobs.models import Run

TASK = "nightcrew.run"
CHAT_QUEUE, BACKGROUND_QUEUE = "chat", "background"

# No signal is ever sent. This one only tells a revoke that the database knows of from one made in Flower.
OWN_REVOKE = signal.SIGUSR2

# A principal's published and unclaimed runs in each queue: the most that another's run waits behind.
WINDOW = 8


def publish(principal_id: int) -> None:
    """After the commit, publish as many of the principal's claimable runs as there is room for."""
    transaction.on_commit(partial(publisher.send, principal_id))


def revoke(run: Run) -> None:
    """After the commit, interrupt the worker that holds the run."""
    if run.celery_id:
        transaction.on_commit(partial(revoker.send, run.celery_id))


def publish_runs(principal_ids: list[int]) -> None:
    try:
        for principal_id in dict.fromkeys(principal_ids):
            _fill_window(principal_id, attended=True)
            _fill_window(principal_id, attended=False)
    finally:
        connection.close()


def _fill_window(principal_id: int, *, attended: bool) -> None:
    claimable = Run.objects.claimable().filter(principal=principal_id, attended=attended)
    oldest = claimable.order_by("created_at").values_list("pk", "kind", "published_at")[:WINDOW]
    for run_id, kind, published_at in oldest:
        celery_id = uuid4()  # a fresh one each time, since Celery remembers revoked ids for hours
        unpublished = claimable.filter(pk=run_id, published_at=None)
        if not published_at and unpublished.update(published_at=timezone.now(), celery_id=celery_id):
            queue = CHAT_QUEUE if attended else BACKGROUND_QUEUE
            current_app.send_task(
                TASK, [str(run_id)], task_id=str(celery_id), queue=queue, shadow=kind, retry=False
            )


def revoke_tasks(celery_ids: list[UUID]) -> None:
    current_app.control.revoke([str(each) for each in celery_ids], terminate=True, signal=OWN_REVOKE.name)


publisher = Courier(publish_runs)
revoker = Courier(revoke_tasks)
