"""Celery messages. One holds a run's id and only wakes a worker; the backlog stays in the database.

Children of a map that are queued together travel in one message.
"""

import random
import signal
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobs.broker.app import BACKGROUND_QUEUE, CHAT_QUEUE, app
from jobs.broker.places import SLOTS, Owner, Places, waiting_for
from jobs.db.guard import timed_transaction
from jobs.db.statements import prepared
from jobs.live.courier import Courier
from jobs.models import Run
from jobs.models.run import StartedBy

TASK, STOP = "nightcrew.run", "nightcrew_stop"

# A principal's published and unclaimed messages in each queue: the most that another's run waits behind.
WINDOW = 8
LARGEST_CHUNK = 20  # runs in a message. It is less if a worker has few slots
LOOKED_AT = WINDOW * LARGEST_CHUNK
HELD_BACK_AT_A_TIME = 500

# No signal is ever sent. This one only tells a revoke that the database knows of from one made in Flower.
OWN_REVOKE = signal.SIGUSR2


def publish(principal_id: int, attended: bool) -> None:
    """After the commit, publish as many of the principal's claimable runs as there is room for.

    Other users' runs that were held back are published too, if there is now a place for them.
    """
    transaction.on_commit(partial(publisher.send, (principal_id, attended)))


def publish_now(principal_id: int, attended: bool) -> None:
    """`publish`, for the event loop, which is never in a transaction."""
    publisher.send((principal_id, attended))


def send(turn: Run) -> None:
    """After the commit, send the message of a chat turn that was stored as published."""
    transaction.on_commit(partial(sender.send, ([turn.pk], turn.celery_id, turn.kind, CHAT_QUEUE)))


class Fence(NamedTuple):
    id: UUID


def revoke(run: Run) -> None:
    """After the commit, interrupt the worker that holds the run."""
    if run.started_by == StartedBy.MAP and run.fence:
        transaction.on_commit(partial(revoker.send, Fence(run.fence)))
    elif run.celery_id:
        transaction.on_commit(partial(revoker.send, run.celery_id))


@prepared
def crowded() -> QuerySet[Run, Any]:
    """Finds a row if a window may be full. Otherwise a claim leaves new runs to whoever queued them."""
    published = Run.objects.filter(published_at__isnull=False).order_by("published_at")
    return published.values_list("pk")[WINDOW // 2 - 1 : WINDOW // 2]


@prepared
def held_back() -> QuerySet[Run, Any]:
    """Finds a row if some run waits for a place."""
    runs = Run.objects.filter(held_back_at__isnull=False, published_at=None)
    return runs.order_by("principal_id").values_list("pk")[:1]


def publish_runs(windows: list[tuple[int, bool]]) -> None:
    try:
        places = Places()
        owners = dict.fromkeys([*_no_longer_held_back(places), *(Owner(*each) for each in windows)])
        for owner in sorted(owners, key=lambda each: places.held[each, SLOTS]):
            _fill_window(owner, places)
    finally:
        connection.close()


def _no_longer_held_back(places: Places) -> list[Owner]:
    """In random order, so that users who hold alike have the same chance of a place."""
    owners = [owner for owner, pool in places.held_back if not places.lacking(owner, pool)]
    return random.sample(owners, len(owners))


def _fill_window(owner: Owner, places: Places) -> None:
    """Runs that lack a place are passed over, so they hold up none of the owner's other runs."""
    passed_over: list[str] = []
    while (pool := _publish_oldest(owner, places, passed_over)) is not None:
        runs = Run.objects.claimable().filter(principal=owner.principal_id, attended=owner.attended)
        if slots := places.lacking(owner):  # with no slot, nothing of the owner's can start
            _hold_back(runs, slots, owner)
            return
        _hold_back(runs.filter(pool=pool), places.lacking(owner, pool) or pool, owner)
        passed_over.append(pool)


def _queue_of(principal_id: Any, attended: Any, passed_over: Sequence[str] = ()) -> QuerySet[Run, Any]:
    oldest = Run.objects.queued_for(principal_id, attended).filter(behind=False, restored_at=None)
    columns = "pk", "kind", "pool", "published_at", "celery_id", "started_by", "parent"
    return oldest.exclude(pool__in=passed_over).values_list(*columns)[:LOOKED_AT]


_whole_queue_of = prepared(lambda principal_id, attended: _queue_of(principal_id, attended))


def _publish_oldest(owner: Owner, places: Places, passed_over: list[str]) -> str | None:
    """Stop at the first run that lacks a place, and return what it needs."""
    oldest = list(_queue_of(*owner, passed_over)) if passed_over else _whole_queue_of(*owner).run()
    out = {celery_id for _, _, _, published_at, celery_id, *_ in oldest if published_at}
    chunks: list[tuple[object, str, list[UUID]]] = []  # what its runs share, their kind, and their ids
    size, lacked, is_full = min(LARGEST_CHUNK, places.fewest_slots // 8), None, False
    for run_id, kind, pool, published_at, _, started_by, parent in oldest:
        shared = parent if started_by == StartedBy.MAP and not pool else run_id
        joins = chunks and chunks[-1][0] == shared and len(chunks[-1][2]) < size
        if published_at:
            continue
        if is_full := not joins and len(out) + len(chunks) >= WINDOW:
            break
        if places.lacking(owner, pool):
            lacked = pool
            break
        places.take(owner, pool)
        chunks += [] if joins else [(shared, kind, [])]
        chunks[-1][2].append(run_id)
    for _, kind, run_ids in chunks:
        _publish(run_ids, kind, CHAT_QUEUE if owner.attended else BACKGROUND_QUEUE)
    if chunks and (is_full or len(oldest) == LOOKED_AT):
        publisher.send(owner)  # these may be claimed so fast that no claim finds the queue `crowded`
    return lacked


def _publish(run_ids: list[UUID], kind: str, queue: str) -> None:
    celery_id = uuid4()  # a fresh id, since Celery remembers revoked ones
    unpublished = Run.objects.if_status(run_ids, Run.Status.QUEUED).filter(published_at=None)
    if unpublished.update(published_at=timezone.now(), celery_id=celery_id):
        send_messages([(run_ids, celery_id, kind, queue)])


def send_messages(messages: list[tuple[list[UUID], UUID | None, str, str]]) -> None:
    for run_ids, celery_id, kind, queue in messages:
        given = list(map(str, run_ids))
        app.send_task(TASK, given, task_id=str(celery_id), queue=queue, shadow=kind, retry=False)


def _hold_back(runs: QuerySet[Run], pool: str, owner: Owner) -> None:
    """Have the runs say what they wait for. This holds no guard, so it waits for no row's lock."""
    unmarked = runs.filter(held_back_at=None, published_at=None)
    if not unmarked.exists():
        return
    with timed_transaction():
        ids = list(
            unmarked.select_for_update(skip_locked=True).values_list("pk", flat=True)[:HELD_BACK_AT_A_TIME]
        )
        Run.objects.filter(pk__in=ids).update(held_back_at=timezone.now(), activity=waiting_for(pool))
    if ids:  # look again: there may be more, or a place may have come free before they were marked
        publisher.send(owner)


def revoke_tasks(attempts: list[UUID | Fence]) -> None:
    if celery_ids := [str(each) for each in attempts if isinstance(each, UUID)]:
        app.control.revoke(celery_ids, terminate=True, signal=OWN_REVOKE.name)
    if fences := [str(each.id) for each in attempts if isinstance(each, Fence)]:
        app.control.broadcast(STOP, arguments={"fences": fences})


publisher = Courier(publish_runs, rest=0.03)  # so that under load one count of places serves many runs
sender = Courier(send_messages)
revoker = Courier(revoke_tasks)
