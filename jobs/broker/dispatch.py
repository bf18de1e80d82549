"""Celery messages. One holds a run's id and only wakes a worker; the backlog stays in the database."""

import signal
from functools import partial
from uuid import UUID, uuid4

from celery import current_app
from django.db import connection, transaction
from django.utils import timezone

from jobs import rows
from jobs.backlog import oldest_claimable
from jobs.broker.courier import Courier
from jobs.models import Run

TASK = "nightcrew.run"
CHAT_QUEUE, BACKGROUND_QUEUE = "chat", "background"

# No signal is ever sent. This one only tells a revoke that the database knows of from one made in Flower.
OWN_REVOKE = signal.SIGUSR2

# A principal's published and unclaimed runs in each queue: the most that another's run waits behind.
WINDOW = 8


def publish(principal_id: int, attended: bool) -> None:
    """After the commit, publish as many of the principal's claimable runs as the queue has room for."""
    transaction.on_commit(partial(publisher.send, (principal_id, attended)))


def revoke(run: Run) -> None:
    """After the commit, interrupt the worker that holds the run."""
    if run.celery_id:
        transaction.on_commit(partial(revoker.send, run.celery_id))


def publish_runs(windows: list[tuple[int, bool]]) -> None:
    try:
        for principal_id, attended in dict.fromkeys(windows):
            _fill_window(principal_id, attended)
    finally:
        connection.close()


def _fill_window(principal_id: int, attended: bool) -> None:
    for stored_id, kind, published_at in oldest_claimable(principal_id, attended, WINDOW):
        if published_at:
            continue
        run_id, celery_id = UUID(str(stored_id)), uuid4()  # a fresh id, since Celery remembers revoked ones
        unpublished = {"id": run_id, "status": "queued", "published_at": None}
        if rows.change(Run, unpublished, published_at=timezone.now(), celery_id=celery_id):
            queue = CHAT_QUEUE if attended else BACKGROUND_QUEUE
            current_app.send_task(
                TASK, [str(run_id)], task_id=str(celery_id), queue=queue, shadow=kind, retry=False
            )


def revoke_tasks(celery_ids: list[UUID]) -> None:
    current_app.control.revoke([str(each) for each in celery_ids], terminate=True, signal=OWN_REVOKE.name)


publisher = Courier(publish_runs)
revoker = Courier(revoke_tasks)
