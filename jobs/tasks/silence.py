"""Alerts about tasks that have stopped working. Queueing one marks its tasks, so it is sent once.

An alert is recorded as a skipped run that says what is wrong, and is delivered like any run's outcome.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.dispatch import Signal, receiver
from django.utils import timezone

from jobs.conf import conf
from jobs.db.guard import locked
from jobs.kinds.delivery import announce
from jobs.models import Destination, Restore, Run, Task
from jobs.models.run import StartedBy
from jobs.models.silence import LATE, in_utc
from jobs.runs import lifecycle
from jobs.runs.lineage import run_of
from jobs.signals import OnlyIf, run_finished
from jobs.tasks.receivers import for_tasks
from jobs.tasks.ticks import ON_TIME_SECONDS
from jobs.tasks.watching.looks import checked_at

logger = logging.getLogger(__name__)

OVERDUE, RECOVERED = "task.overdue", "task.recovered"
MISSED, NO_SCHEDULER = Task.Alert.MISSED.value, Task.Alert.NO_SCHEDULER.value
GUARD = uuid5(NAMESPACE_OID, "alerts")
CHUNK, NAMED = 100, 10
EPOCH = datetime.fromtimestamp(0, UTC)
MOST_RECIPIENTS = 50  # of one alert about one owner's tasks

# With `alert=` and `tasks=`, a queryset of one owner's, inside the transaction that queues the deliveries.
alerted = Signal()


@dataclass
class Alert:
    type: str
    code: str
    template: str  # `{tasks}` stands for their names
    run: Run | None = None  # that it is about, if there is one
    _recorded: dict[tuple[UUID, ...], Run] = field(default_factory=dict)

    def text(self, tasks: Sequence[Task]) -> str:
        more = f" and {len(tasks) - NAMED:,} more" if tasks[NAMED:] else ""
        return self.template.format(tasks=", ".join(task.name for task in tasks[:NAMED]) + more)

    def record(self, tasks: Sequence[Task]) -> Run:
        """Return the run that stands for the alert about these tasks. It is a run of the first."""
        if self.run:
            return self.run
        if (key := tuple(task.pk for task in tasks)) not in self._recorded:
            run = run_of(Task.objects.get(pk=tasks[0].pk), StartedBy.OUTCOME)
            self._recorded[key] = lifecycle.skip(run, self.code, self.text(tasks))
        return self._recorded[key]

    def send(self, tasks: QuerySet[Task]) -> None:
        """Send each address one message, which names only the tasks that deliver there."""
        by_address: defaultdict[object, dict[Task, Destination]] = defaultdict(dict)
        destinations = Destination.objects.filter(task__in=tasks).select_related("task")
        for each in destinations.defer("task__input", "task__state").order_by("task__name", "pk"):
            by_address[each.target_id or each.url].setdefault(each.task, each)
        for found in list(by_address.values())[: MOST_RECIPIENTS if tasks[1:2] else None]:
            announce(self.record(list(found)), self.type, [next(iter(found.values()))])
        alerted.send(Task, alert=self, tasks=tasks)


def _watched() -> QuerySet[Task]:
    """All but those that a restore holds."""
    return Task.objects.filter(~Exists(Restore.objects.filter(restored_at__gte=OuterRef("created_at"))))


def _past_alert_after() -> QuerySet[Task]:
    return _watched().filter(alert_at__lte=timezone.now())


def newly_silent() -> list[UUID]:
    return list(_past_alert_after().order_by("alert_at").values_list("pk", flat=True)[:CHUNK])


def _cause(task: Task) -> str:
    """It gives an error's code alone, since the message may be a stranger's."""
    runs = task.runs.filter(parent=None, dry_run=False).exclude(started_by=StartedBy.OUTCOME)
    runs = runs.only("task", "status", "error", "created_at", "finished_at").order_by("-created_at")
    success, last = runs.filter(status=Run.Status.SUCCEEDED).first(), runs.first()
    ended = success and success.finished_at
    said = [f"Its last success was at {in_utc(ended)}." if ended else "No success is on record."]
    if last and last != success:
        code = f" ({last.error['code']})" if last.error else ""
        said.append(f"Its last run, of {in_utc(last.created_at)}: {last.status}{code}.")
    if checked := checked_at(task):
        said.append(f"Its last good check was at {in_utc(checked)}.")
    if task.is_watching:
        said.append("A check that finds no news starts no run, so a quiet source also brings this alert.")
    return " ".join(said)


def report_silent(task_id: UUID) -> None:
    with locked(task_id):
        if _past_alert_after().filter(pk=task_id).update(alert_at=None):
            task = (tasks := Task.objects.filter(pk=task_id)).get()
            cause = _cause(task).replace("{", "{{").replace("}", "}}")
            alert = Alert(OVERDUE, "overdue", f"The task {{tasks}} is overdue. {task.overdue} {cause}")
            alert.record(list(tasks))  # for its history, even if it has nobody to tell
            alert.send(tasks)
            logger.warning("The task %s has had no successful run for longer than its alert_after", task_id)


IS_COUNTING = OnlyIf(Exists(Task.objects.filter(pk=OuterRef("task"), quiet_since__isnull=False)))


@receiver(run_finished, dispatch_uid="nightcrew.note_success")
@for_tasks(lambda run: run.status == Run.Status.SUCCEEDED and IS_COUNTING)
def note_success(run: Run, **_: Any) -> None:
    task = (tasks := Task.objects.filter(pk=run.task_id or run.guard)).get()
    if task.is_silent:
        Alert(RECOVERED, "recovered", "The task {tasks} has had a successful run again.", run).send(tasks)
    now = timezone.now()
    task.count_from(None if task.at and task.at <= now else now)  # a one-off is then done
    tasks.update(quiet_since=task.quiet_since, alert_at=task.alert_at)


def count_afresh() -> None:
    """After a restore, when each task last succeeded is not known."""
    tasks, now = list(Task.objects.exclude(alert_at=None).only("alert_after", "at")), timezone.now()
    for task in tasks:
        task.count_from(now)
    Task.objects.bulk_update(tasks, ["quiet_since", "alert_at"], CHUNK)


@dataclass(frozen=True)
class ScheduleNews:
    """News that may concern thousands of tasks at once, and so is sent once for each owner's."""

    find: Callable[[], QuerySet[Task]]  # those that have yet to be told
    mark: str  # their `schedule_alert` once they have been
    type: str
    code: str
    template: str

    def owners(self) -> list[int]:
        return list(self.find().order_by().values_list("owner", flat=True).distinct())

    def report(self, owner_id: int) -> None:
        with locked(GUARD):
            if named := list((tasks := self.find().filter(owner=owner_id)).only("name").order_by("name")):
                (alert := Alert(self.type, self.code, self.template)).send(tasks)
                tasks.update(schedule_alert=self.mark)
                logger.warning("%s", alert.text(named))


def _scheduled() -> QuerySet[Task]:
    by_rows: list[UUID] = []
    if conf.stand_alone:
        from jobs.tasks.periodic import started_by_rows  # a host need not have django-celery-beat

        by_rows = started_by_rows()
    return _watched().filter(Q(next_run_at__isnull=False) | Q(pk__in=by_rows, enabled=True, paused=False))


def _missed() -> QuerySet[Task]:
    return _watched().filter(missed_at__gt=EPOCH)  # with IS NOT NULL, SQLite would scan the table


SCHEDULER_STOPPED = ScheduleNews(
    lambda: _scheduled().filter(schedule_alert__in=["", MISSED]),
    NO_SCHEDULER,
    OVERDUE,
    NO_SCHEDULER,
    "No scheduler is alive, so these tasks miss their ticks until `nightcrew beat` is started: {tasks}.",
)
SCHEDULER_BACK = ScheduleNews(
    lambda: Task.objects.filter(schedule_alert=NO_SCHEDULER),
    "",
    RECOVERED,
    "scheduler_back",
    "The scheduler is alive again, and fires the ticks of these tasks: {tasks}.",
)
TICKS_MISSED = ScheduleNews(
    lambda: _missed().exclude(schedule_alert__in=[MISSED, NO_SCHEDULER]),
    MISSED,
    OVERDUE,
    "tick_missed",
    "These tasks have missed a tick, and no run has made up for it: {tasks}.",
)


def is_catching_up() -> bool:
    """Whether beat has yet to deal with ticks that it may drop."""
    return _watched().filter(next_run_at__lt=timezone.now() - timedelta(seconds=ON_TIME_SECONDS)).exists()


def note_unfired() -> None:
    """Count as missed the ticks that a live beat leaves unfired. It notes those that it drops itself."""
    now = timezone.now()
    _update(_watched().filter(next_run_at__lt=now - LATE, missed_at=None), missed_at=now)


def forget_made_up() -> None:
    made_up = Q(last_run_at__gt=F("missed_at")) | Q(watching__checked_at__gt=F("missed_at"))
    _update(_missed().filter(made_up), missed_at=None)
    _update(Task.objects.filter(schedule_alert=MISSED, missed_at=None), schedule_alert="")


def _update(tasks: QuerySet[Task], **changes: object) -> None:
    if tasks.exists():  # on SQLite, even an update of no rows waits for the write lock
        tasks.update(**changes)
