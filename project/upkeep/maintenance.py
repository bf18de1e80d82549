"""Periodic housekeeping: adding up the totals, finishing erasures, and deleting what is past retention."""

import time
from datetime import datetime, timedelta
from uuid import UUID

from django.core.management import call_command
from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from agents.conversations.erasure import delete_runs
from agents.models import Conversation, Message, Question
from agents.proposals.plans import WAITER
from agents.services.git import snapshots
from jobs.accounting.totals import roll_up
from jobs.broker.app import HOUSEKEEPING, app
from jobs.conf import conf
from jobs.db.guard import RETENTION, give_way, locked
from jobs.files import drafts
from jobs.models import Run, Spending
from jobs.runs.lineage import MAIN_THREAD
from jobs.tasks.watching import items
from project.models import IdempotencyKey, Pairing, Received, Token
from project.upkeep.erasure import finish_abandoned

CHUNK, SECONDS = 50, 60
DAY, MONTH = timedelta(hours=26), timedelta(days=32)  # how far back ceilings add up runs
KEYS_KEPT = timedelta(days=7)


@app.task(name=HOUSEKEEPING, shared=False)
def housekeep() -> int:
    try:
        roll_up(chunks=200)
        finish_abandoned(until=time.monotonic() + SECONDS)
        return prune(timezone.now())
    finally:
        connection.close()


def prune(now: datetime) -> int:
    """Delete expired records, for a minute at most. Return the number of runs deleted."""
    count, until = 0, time.monotonic() + SECONDS
    if conf.stand_alone:
        call_command("clearsessions")
    IdempotencyKey.objects.filter(created_at__lt=now - KEYS_KEPT).delete()
    drafts.prune(now - DAY)
    snapshots.prune(now)
    Received.objects.filter(created_at__lt=now - KEYS_KEPT).delete()
    Token.objects.filter(expires_at__lt=now).exclude(subject="").delete()  # one may be made for each visit
    Pairing.objects.filter(expires_at__lt=now).delete()
    Spending.objects.filter(start__lt=now - MONTH).delete()
    if conf.retention_days:
        before = now - max(timedelta(days=conf.retention_days), DAY)
        items.prune(before)
        while time.monotonic() < until and (pruned := _prune_runs(before, now)):
            count += pruned
            give_way()
    return count


def _prune_runs(before: datetime, now: datetime) -> int:
    with locked(RETENTION):
        counted = {"charged_to__monthly_cost_limit__isnull": False, "finished_at__gt": now - MONTH}
        runs = list(
            _unneeded(before).exclude(**counted).order_by("finished_at").values_list("pk", flat=True)[:CHUNK]
        )
        _left_behind_by(runs).delete()
        delete_runs(runs)
    return len(runs)


def _unneeded(before: datetime) -> QuerySet[Run]:
    """Return the old runs that no unsettled run depends on, and whose steers have been delivered."""
    live = Run.objects.unsettled()
    budgets = {each for listed in live.values_list("budgets", flat=True).distinct() for each in listed}
    needed = [
        live.filter(parent=OuterRef("pk")),
        live.filter(cause=OuterRef("pk")),
        live.filter(parent=OuterRef("parent")),
        live.filter(pk=OuterRef("parent")),
        # A thread's conversation is found by its runs, so they stay while it is wanted.
        live.filter(guard=OuterRef("guard"), lane=OuterRef("lane")).exclude(thread__in=("", MAIN_THREAD)),
        live.filter(kind=WAITER, cause=OuterRef("cause")),  # it will report the actions' results
        Question.objects.open().filter(run=OuterRef("pk")),
        Message.objects.filter(source_run=OuterRef("pk"), position=None),
    ]
    old = Run.objects.filter(finished_at__lt=before, settle_at=None, rolled_up=True)
    return old.exclude(pk__in=budgets).filter(*(~Exists(each) for each in needed))


def _left_behind_by(runs: list[UUID]) -> QuerySet[Conversation]:
    """Return the conversations that only these runs need, except chats and a task's main thread."""
    speakers = Run.objects.filter(pk__in=runs).exclude(thread=MAIN_THREAD, task__isnull=False)
    needed = [
        Run.objects.filter(assignment__speaks_in=OuterRef("pk")).exclude(pk__in=runs),
        Run.objects.unsettled().filter(assignment__steers=OuterRef("pk")),
    ]
    own = Conversation.objects.filter(pk__in=speakers.values("assignment__speaks_in"), is_chat=False)
    return own.filter(*(~Exists(each) for each in needed))
