"""Holding the work of a restored database, which may have been done since the backup, and releasing it.

A marked run is not claimed, and passes its mark to the runs that it causes. So marking the run that made a
proposal holds the proposal's action. While a `Restore` exists, beat passes over the tasks that are older than
it, and no worker listens to a channel.
"""

from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.models import Question
from jobs.conf import conf
from jobs.db.guard import give_way, locked, locked_if_free, retry_if_busy
from jobs.models import Beat, Restore, Run, Task, Worker
from jobs.models.run import RESTORED, StartedBy
from jobs.registry import kinds_that
from jobs.runs import lifecycle
from jobs.runs.lineage import run_of
from jobs.tasks import silence
from project.models import Channel

CHUNK = 100
DISCARDED = "It was discarded after a backup was restored, since it may have been done already."


@dataclass(frozen=True)
class Held:
    """What waits for the release."""

    restore: Restore

    @classmethod
    def find(cls) -> "Held | None":
        return cls(restore) if (restore := Restore.objects.first()) else None

    @property
    def runs(self) -> QuerySet[Run]:
        return _marked().live().order_by("created_at")  # type: ignore[attr-defined, no-any-return]

    @property
    def proposals(self) -> QuerySet[Question]:
        return _open_proposals().filter(run__restored_at__isnull=False).order_by("created_at")

    @property
    def tasks(self) -> QuerySet[Task]:
        scheduled = Task.objects.filter(created_at__lte=self.restore.restored_at).exclude(next_run_at=None)
        return scheduled.order_by("next_run_at")

    @property
    def due_tasks(self) -> QuerySet[Task]:
        """Those with a tick between the backup and the restore."""
        return self.tasks.filter(next_run_at__lte=self.restore.restored_at)

    @property
    def channels(self) -> QuerySet[Channel]:
        return Channel.objects.filter(enabled=True).order_by("name")

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name).count() for name in ("runs", "proposals", "tasks", "channels")}

    def __str__(self) -> str:
        counts = [f"{count:,} {name[:-1] if count == 1 else name}" for name, count in self.counts().items()]
        return f"{', '.join(counts[:-1])} and {counts[-1]}"


def _marked() -> QuerySet[Run]:
    return Run.objects.filter(restored_at__isnull=False)


def _open_proposals() -> QuerySet[Question]:
    return Question.objects.open().filter(kind=Question.Kind.PROPOSAL)


@transaction.atomic
def hold(backed_up_at: datetime | None = None) -> None:
    """Hold all that the database has in hand. No worker or beat may be running."""
    for model in (Restore, Worker, Beat):
        model.objects.all().delete()
    now = Restore.objects.create(backed_up_at=backed_up_at).restored_at
    # The next claim sets a new deadline, so that the time since the backup is not counted.
    Run.objects.live().update(activity=RESTORED, deadline=None, published_at=None, held_back_at=None)
    Run.objects.unsettled().update(restored_at=now)
    may_be_retried = Q(
        kind__in=kinds_that(lambda job: job.holds_retries), status__in=(Run.Status.FAILED, Run.Status.ABORTED)
    )
    Run.objects.filter(may_be_retried | Q(pk__in=_open_proposals().values("run"))).update(restored_at=now)


def release(discard: bool = False) -> None:
    """Let what is held go on. With `discard`, first drop whatever may have been done since the backup."""
    if discard and (held := Held.find()):
        _discard(held)
    # Under their guards, so that no run which is ending passes its mark on meanwhile.
    while guards := list(_marked().values_list("guard", flat=True).distinct()[:CHUNK]):
        with locked_if_free(guards) as free:
            _marked().filter(guard__in=free, activity=RESTORED).update(activity="")
            _marked().filter(guard__in=free).update(restored_at=None)
        give_way()
    if Restore.objects.exists():
        silence.count_afresh()
    Restore.objects.all().delete()


def _discard(held: Held) -> None:
    held.proposals.update(expires_at=timezone.now())
    for task in held.due_tasks:
        retry_if_busy(_skip_ticks, task, held.restore.restored_at)
    if conf.stand_alone:
        from jobs.tasks.periodic import skip_rows  # a host need not have django-celery-beat

        skip_rows(until=held.restore.restored_at)
    for run in _marked().filter(settle_at__isnull=False):
        run.update(settle_at=timezone.now())
        retry_if_busy(lifecycle.settle, run)
    # An ending may queue a delivery or trigger a task, which is held too. Newest first hands a lane on once.
    while runs := list(held.runs.reverse()[:CHUNK]):
        for run in runs:
            retry_if_busy(lifecycle.abort, run, DISCARDED)
            retry_if_busy(lifecycle.take_over, run)  # if it was running, since no worker has it
        give_way()


def _skip_ticks(task: Task, until: datetime) -> None:
    following = next(task.schedule.ticks(until), None) if task.schedule else None
    with locked(task.pk):
        is_unchanged = Task.objects.filter(pk=task.pk, next_run_at=task.next_run_at).update(
            next_run_at=following
        )
        if is_unchanged and not task.runs.filter(scheduled_for=task.next_run_at).exists():
            lifecycle.skip(run_of(task, StartedBy.TICK, scheduled_for=task.next_run_at), "missed", DISCARDED)
