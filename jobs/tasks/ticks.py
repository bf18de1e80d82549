"""Turning a task's due ticks into runs, once, however many beats try."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import takewhile
from uuid import UUID

from django.db.models import Exists, OuterRef
from django.utils import timezone

from jobs.db.guard import Busy, locked, locked_if_free
from jobs.db.outages import is_outage
from jobs.db.rows import inserts, new
from jobs.models import Restore, Run, Task, Watch
from jobs.models.run import StartedBy
from jobs.runs import lifecycle
from jobs.runs.lineage import run_of
from jobs.starting import enqueue_or_skip, has_room

logger = logging.getLogger(__name__)

INSTANT = timedelta(microseconds=1)
ON_TIME_SECONDS = 60
MAX_CAUGHT_UP = 1000
CHUNK = 100


def fire_due(now: datetime, show_life: Callable[[], None] = lambda: None) -> None:
    """`show_life` is called now and then, since catching up with thousands of tasks takes minutes."""
    is_held = Exists(Restore.objects.filter(restored_at__gte=OuterRef("created_at")))
    due = list(
        Task.objects.filter(~is_held, next_run_at__lte=now)
        .order_by("next_run_at")
        .values_list("pk", flat=True)
    )
    for chunk in (due[start : start + CHUNK] for start in range(0, len(due), CHUNK)):
        show_life()
        left = set(chunk)
        with _logged(f"{len(chunk)} tasks together"):
            left -= _fire_together(chunk, now)
        for task in Task.objects.filter(pk__in=left, next_run_at__lte=now).order_by("next_run_at"):
            with _logged(f"the task {task.pk}"):
                fire(task, now)


@contextmanager
def _logged(what: str) -> Iterator[None]:
    try:
        yield
    except Busy:
        logger.warning("Could not fire %s yet: its guard is busy", what)
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Could not fire %s", what)


def _fire_together(chunk: list[UUID], now: datetime) -> set[UUID]:
    """Fire the chunk's straightforward tasks in a few statements. Return their ids; `fire` does the rest."""
    with locked_if_free(chunk) as held:
        tasks = _unhindered(held, now)
        working = [task for task in tasks if not task.is_watching]
        runs = [run_of(task, StartedBy.TICK, scheduled_for=task.next_run_at) for task in working]
        counts = Counter(run.principal_id for run in runs)
        if not all(has_room(principal, count=count) for principal, count in counts.items()):
            return set()
        by_next_tick: defaultdict[datetime | None, list[UUID]] = defaultdict(list)
        for task, tick in tasks.items():
            by_next_tick[tick].append(task.pk)
        for tick, ids in by_next_tick.items():
            Task.objects.filter(pk__in=ids).update(next_run_at=tick)
        _ask_for_checks({task.pk: task.next_run_at for task in tasks if task.is_watching})
        if runs:
            Task.objects.filter(pk__in=[task.pk for task in working]).update(last_run_at=timezone.now())
            lifecycle.enqueue_all(runs)
        return {task.pk for task in tasks}


def _unhindered(ids: list[UUID], now: datetime) -> dict[Task, datetime | None]:
    """Map each task that has no live run and exactly one on-time tick to its following tick."""
    busy = set(Run.objects.live().filter(guard__in=ids).values_list("guard", flat=True))
    tasks = [task for task in Task.objects.filter(pk__in=set(ids) - busy) if _is_on_time(task, now)]
    ticks = {task.next_run_at for task in tasks}
    fired = set(Run.objects.filter(task__in=ids, scheduled_for__in=ticks).values_list("task", flat=True))
    alike = {(task.cron, task.at, task.timezone, task.next_run_at): task for task in tasks}
    after = {
        timing: next(schedule.ticks(task.next_run_at), None)
        for timing, task in alike.items()
        if task.next_run_at and (schedule := task.schedule)
    }
    following = {
        task: after[timing]
        for task in tasks
        if task.pk not in fired and (timing := (task.cron, task.at, task.timezone, task.next_run_at)) in after
    }
    return {task: tick for task, tick in following.items() if tick is None or tick > now}


def _is_on_time(task: Task, now: datetime) -> bool:
    return bool(task.next_run_at and 0 <= (now - task.next_run_at).total_seconds() < ON_TIME_SECONDS)


def fire(task: Task, now: datetime) -> None:
    schedule, due = task.schedule, task.next_run_at
    if not (schedule and due) or (task.at and not has_room(task.principal.pk)):  # a one-off stays due
        return
    ticks, next_run_at = _ticks_to_run(task, due, now), next(schedule.ticks(now), None)
    with locked(task.pk):
        unchanged = Task.objects.filter(pk=task.pk, next_run_at=due, cron=task.cron, timezone=task.timezone)
        if not unchanged.update(next_run_at=next_run_at):
            return
        task = Task.objects.get(pk=task.pk)
        # A clock that is behind can set the schedule back to a tick that has fired.
        fired = set(task.runs.filter(scheduled_for__in=[due, *ticks]).values_list("scheduled_for", flat=True))
        if due not in ticks and due not in fired:
            gap = f"from {due:%Y-%m-%d %H:%M:%S} until {ticks[0] if ticks else now:%Y-%m-%d %H:%M:%S} UTC"
            lifecycle.skip(
                run_of(task, StartedBy.TICK, scheduled_for=due), "missed", f"No beat fired the ticks {gap}."
            )
            if not ticks:  # nothing makes up for it, which a worker will report
                Task.objects.filter(pk=task.pk).update(missed_at=timezone.now())
        start_ticks(task, [tick for tick in ticks if tick not in fired])


def _ticks_to_run(task: Task, due: datetime, now: datetime) -> list[datetime]:
    """Return the latest due ticks that `catch_up` allows. The search widens, so a long gap costs little."""
    if task.at and task.catch_up != Task.CatchUp.NONE:  # no later tick would make up for it
        return [due]
    window = ON_TIME_SECONDS if task.catch_up == Task.CatchUp.NONE else task.catch_up_window
    wanted = MAX_CAUGHT_UP if task.catch_up == Task.CatchUp.ALL else 1
    earliest, span = max(due - INSTANT, now - timedelta(seconds=window)), timedelta(seconds=2)
    while True:
        start = max(earliest, now - span)
        ticks = list(takewhile(lambda tick: tick <= now, task.schedule.ticks(start) if task.schedule else []))
        if len(ticks) >= wanted or start == earliest:
            return ticks[-wanted:]
        span *= 2


def start_ticks(task: Task, ticks: list[datetime]) -> None:
    """Queue the ticks' runs or, if the task is watching, have a worker check once whether there is news."""
    if not task.is_watching:
        queue_ticks(task, ticks)
    elif ticks:
        _ask_for_checks({task.pk: ticks[-1]})


def _ask_for_checks(ticks: dict[UUID, datetime | None]) -> None:
    watches = [new(Watch, task_id=pk, due_at=tick) for pk, tick in ticks.items()]
    inserts(Watch, watches, on_conflict=("due_at",)).store()


def queue_ticks(task: Task, ticks: list[datetime]) -> None:
    """Queue a run for each tick, applying `overlap`. Ticks given together do not overlap one another.

    A one-off waits its turn.
    """
    with locked(task.pk):
        matters = ticks and not task.at and task.overlap in (Task.Overlap.SKIP, Task.Overlap.REPLACE)
        live = list(task.runs.live().filter(guard=task.pk, dry_run=False)) if matters else []
        live.sort(key=lambda run: run.created_at, reverse=True)
        if live and task.overlap == Task.Overlap.SKIP:
            for tick in ticks:
                lifecycle.skip(
                    run_of(task, StartedBy.TICK, scheduled_for=tick),
                    "overlap",
                    f"Run {live[-1].pk} had not ended.",
                )
            return
        if task.overlap == Task.Overlap.REPLACE:
            for run in [each for each in live if each.scheduled_for]:
                lifecycle.abort(run, "Replaced by the task's next tick.")
        for tick in ticks:
            enqueue_or_skip(task, run_of(task, StartedBy.TICK, scheduled_for=tick))
