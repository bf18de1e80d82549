"""Every change of a run's status.

queued -> running -> succeeded | failed | aborted
   ^        |  |
   +--------+  +-> waiting -> queued        (skipped: its job never started)
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from jobs.accounting import holds
from jobs.broker import dispatch
from jobs.db.guard import Busy, locked
from jobs.db.rows import bare, inserts
from jobs.db.rows import updates as row_updates
from jobs.db.statements import Prepared, Statement
from jobs.models import Event, Exposure, Run
from jobs.models.event import NewEvent
from jobs.models.memo import UNANSWERED
from jobs.models.run import LIVE, POOL_LENGTH, activity_line
from jobs.outcomes import ABORTED, PARENT_ENDED, STATUS_OF, Refused
from jobs.registry import JOBS
from jobs.runs import commit, exposure, lineage, reading, timeouts, traces, tree
from jobs.signals import drop_missing, notify_finished
from jobs.text.storable import storable

Error = dict[str, str]
Status = Run.Status
Moving = tuple[Statement[commit.Move], dict[str, Any]]  # a change of status, and the columns that it sets

SUSPECT_STALLS, MAX_STALLS = 4, 5
RETRYING = "It failed, and will be tried again."
ORPHANED: Error = {"code": PARENT_ENDED, "message": "The run that started it was stopped or has ended."}


def enqueue(run: Run) -> Run:
    """Store a run that `lineage` has made. With the key of one of its parent's children, return that."""
    with locked(run.guard):
        run.behind = bool(run.lane) and _lane(run).exists()
        return enqueue_all([run])[0]


def enqueue_all(runs: Sequence[Run]) -> list[Run]:
    """`enqueue`, in a few statements. The caller holds the guards, and no run has another in its lane."""
    for run in runs:
        run.pool = JOBS[run.kind].pool(run)[:POOL_LENGTH] if run.kind in JOBS else ""
    stored = _store(runs)
    for run in {(run.principal_id, run.attended): run for run in runs}.values():
        _publish(run)
    return stored


def skip(run: Run, code: str, message: str) -> Run:
    """Store a new run that will never start, with the reason."""
    run.status, run.finished_at, run.restored_at, run.activity = Status.SKIPPED, timezone.now(), None, ""
    run.error = {"code": code, "message": message}
    with locked(run.guard):
        return _store([run])[0]


def _store(runs: Sequence[Run]) -> list[Run]:
    relatives = reading.relatives_of(runs)
    sent = {(each.parent_id, each.key): each for each in relatives.values() if each.parent_id and each.key}
    new = [run for run in runs if (run.parent_id, run.key) not in sent]
    for parent in map(relatives.get, {run.parent_id for run in new if run.parent_id}):
        if parent is None or parent.ended or parent.stop:
            raise Refused("A run that is stopping or has ended cannot start another.")
    inserts(Run, new).store()
    inserts(Exposure, lineage.marks_for(new, relatives), on_conflict=()).store()
    last_events = {id: each.last_event for id, each in relatives.items()}
    inserts(
        Event, [_status_event(run, last_events.get(run.parent_id or run.cause_id)) for run in new]
    ).store()
    for run in new:
        run._state.adding = False
    return [sent.get((run.parent_id, run.key), run) for run in runs]


def _status_event(run: Run, cause: int | None) -> Event:
    return Event(
        run_id=run.pk, type="status", data=storable(_announcement(run.status, run.error)), cause=cause
    )


def is_claimable(run: Run) -> bool:
    return run.status == Status.QUEUED and not (run.behind or run.restored_at)


def claiming(run: Run, worker_id: UUID, fence: UUID, celery_id: UUID) -> Moving:
    attempt = {"worker_id": worker_id, "fence": fence, "celery_id": celery_id, "writes": 0, "woken": False}
    clock = {"started_at": run.started_at or timezone.now(), "deadline": timeouts.deadline(run)}
    activity = "" if run.held_back_at or run.activity.startswith(RETRYING) else run.activity
    return moving(run, Status.RUNNING, activity=activity, **attempt, **clock)


def release(run: Run) -> Run:
    """Give a running run back to the queue, at no cost in attempts."""
    with _latest(run) as run:
        if run.stop:
            _end(run)
        else:
            _move(run, Status.QUEUED)
        return run


def park(run: Run, until: datetime | None = None, wakeable: bool = True) -> Run | None:
    """Make a running run wait for a time, or else for its children. None if that has happened already."""
    with _latest(run) as run:
        if run.stop:
            _end(run)
        elif (wakeable and _take_news(run)) or not (until or run.has_jobs_out()):
            return None
        else:
            _move(run, Status.WAITING, wake_at=until, wakeable=wakeable, stalls=0)
        return run


def wake(run: Run) -> bool:
    """Tell a run that something has arrived, and say whether it is live.

    If it is running, it will look again before it parks or ends.
    """
    with locked(run.guard):
        if (run := reading.stored(run.pk)).status == Status.RUNNING:
            row_updates(Run, {run.pk: {"woken": True}}).store()
        elif run.status == Status.WAITING and run.wakeable:
            _move(run, Status.QUEUED, wake_at=None)
        return not run.ended


def wake_if_due(run: Run) -> None:
    """Queue a run whose time to wait is over."""
    with _latest(run) as run:
        is_due = run.status == Status.WAITING and run.wake_at and run.wake_at <= timezone.now()
        if is_due and not _must_wait_its_turn(run):
            _move(run, Status.QUEUED, wake_at=None)


def _must_wait_its_turn(run: Run) -> bool:
    """Runs that are near their last attempt go one at a time, so that none is lost for another's fault."""
    others = Run.objects.filter(status__in=[Status.QUEUED, Status.RUNNING], stalls__gte=SUSPECT_STALLS)
    return run.stalls >= SUSPECT_STALLS and others.exists()


def finish(run: Run, result: Any = None, error: Error | None = None) -> Run | None:
    """End a running run. None if it was about to succeed, but was woken meanwhile and must look again."""
    with _latest(run) as run:
        if not (error or run.stop) and _take_news(run):
            return None
        _end(run, result, error)
        return run


def _take_news(run: Run) -> bool:
    if run.woken:
        run.update(woken=False)
    return run.woken


def take_over(run: Run) -> None:
    """Deal with a run whose attempt, `run.fence`, will never end it."""
    fence = run.fence
    with _latest(run) as run:
        if run.status != Status.RUNNING or run.fence != fence:
            return
        run.record("worker_lost", attempt=run.attempts)
        holds.bill_lost_call(run)
        if run.stop:
            _end(run)
        elif not (run.kind in JOBS and (JOBS[run.kind].resumable or not JOBS[run.kind].has_begun(run))):
            _lose(run, "Its worker died, and this kind of job is not run twice. Its outcome is unknown.")
        elif run.stalls >= MAX_STALLS:
            _lose(run, f"Its worker died each time: {MAX_STALLS} takeovers made no progress.")
        else:
            wake_at = timeouts.takeover_time(run)
            status = Status.WAITING if wake_at else Status.QUEUED
            _move(run, status, wake_at=wake_at, attempts=run.attempts + 1, stalls=run.stalls + 1)


def _lose(run: Run, message: str) -> None:
    _end(run, error={"code": "lost", "message": message})


def stop(run: Run, error: Error) -> None:
    """End a run with this error: at once or, if it is running, as soon as its worker hears of it."""
    with _latest(run) as run:
        if run.ended or (run.stop and _weight(error) <= _weight(run.stop)):
            return
        if run.status == Status.RUNNING:
            run.update(stop=error)
            run.record("stopping", error=error)
            dispatch.revoke(run)
        else:
            _end(run, error=error)


def time_out(run: Run) -> None:
    """Stop a run if it is still past its deadline. Another sweep may have sent it on to its next try."""
    with _latest(run) as run:
        if run.deadline and run.deadline <= timezone.now() and not run.held_back_at:
            stop(run, {"code": "timeout", "message": "It ran past its time limit."})


def _weight(reason: Error) -> int:
    """A timeout may be retried, an abort is final, and an ancestor's end also wakes nobody."""
    return {ABORTED: 1, PARENT_ENDED: 2}.get(reason["code"], 0)


def abort(run: Run, message: str) -> None:
    """Stop a run and its descendants. They may be live although it has ended."""
    with _latest(run) as run:
        if drop_missing(run):  # the way out for an ended run that owes a plugin which is gone
            _settle(run)
        stop(run, {"code": ABORTED, "message": message})
        _stop_descendants(run)


def _stop_descendants(run: Run) -> None:
    for each in tree.live_descendants(run):
        stop(Run(pk=each, guard=run.guard), ORPHANED)


def settle(run: Run) -> None:
    """Try again the `run_finished` receivers that have failed."""
    with _latest(run) as run:
        if run.settle_at and run.settle_at <= timezone.now():
            _settle(run)


def _end(run: Run, result: Any = None, error: Error | None = None) -> None:
    error = storable(run.stop or error)
    if error and (retry_at := timeouts.retry_time(run, error["code"])):
        _retry(run, error, retry_at)
        return
    status = Status(STATUS_OF.get(error["code"], Status.FAILED)) if error else Status.SUCCEEDED
    moved = _move(run, status, **_outcome(result, error))
    if _marks_its_parent(run):
        exposure.expose(exposure.mark_of_runs([run]), run.parent_id)
    if run.lane and not run.behind and moved.has_followers:
        followers = _lane(run).order_by("created_at", "pk").values_list("pk", "principal", "attended")
        for pk, principal_id, attended in followers[:1]:
            Run.objects.filter(pk=pk).update(behind=False)
            dispatch.publish(principal_id, attended)
    if not run.attended and moved.has_children:
        _stop_descendants(run)
    _settle(run, moved.has_waiting_parent)


def _marks_its_parent(run: Run) -> bool:
    """A map keeps its children's mark apart from its items'."""
    return bool(run.parent_id and not run.map_id)


def _outcome(result: Any, error: Error | None) -> dict[str, Any]:
    return {"result": storable(result), "error": error, "activity": "", "finished_at": timezone.now()}


_in_guard = Run.objects.live().filter(guard=OuterRef("guard"))
# Holds for a running run whenever `finish` would do more with its success than store it, receivers aside.
NEEDS_CARE = (
    Q(stop__isnull=False)
    | Q(woken=True)
    | Q(hold__isnull=False)
    | (~Q(lane="") & Exists(_in_guard.filter(behind=True)))
    | (
        Q(attended=False)
        & Exists(Run.objects.filter(parent=OuterRef("pk")))
        & Exists(_in_guard.exclude(parent=None))
    )
)


class Success(NamedTuple):
    """A running run's success as plain data, to be stored unless it `NEEDS_CARE` or a receiver has work."""

    run: Run  # a copy, as it will be
    columns: dict[str, Any]

    @classmethod
    def of(cls, run: Run, result: Any) -> "Success | None":
        if _marks_its_parent(run):  # which may be waiting, too
            return None
        columns = _columns(Status.SUCCEEDED, _outcome(result, None))
        ended = bare(Run, vars(run) | columns)
        ended._state = run._state
        return cls(ended, columns)

    def changes(self, unless: Prepared[Any]) -> commit.Changes:
        event = NewEvent("status", _announcement(self.run.status, None))
        return commit.Changes([event], rows=[row_updates(Run, {self.run.pk: self.columns})], unless=unless)


def store_successes(successes: Sequence[tuple[Success, commit.Claim, int]]) -> None:
    """Each comes with its claim, which the caller has checked under the guard, and its run's last event."""
    columns = {each.run.pk: each.columns | {"writes": claim.writes + 1} for each, claim, _ in successes}
    row_updates(Run, columns).store()
    inserts(Event, [_status_event(each.run, last_event) for each, _, last_event in successes]).store()


def _retry(run: Run, error: Error, at: datetime) -> None:
    run.record("retry", error=error, at=at.isoformat())
    next_try = {"wake_at": at, "wakeable": False, "retries": run.retries + 1, "stop": None, "deadline": None}
    _move(run, Status.WAITING, activity=activity_line(f"{RETRYING} {error['message']}"), **next_try)
    run.memos.filter(UNANSWERED).delete()
    if not JOBS[run.kind].resumable:  # it starts afresh, so nothing of the failed try may stay
        run.update(new_state=None)
        _stop_descendants(run)


def _settle(run: Run, has_waiting_parent: bool = True) -> None:
    with traces.joining(""):  # what an ending starts belongs to its trace, even if a request has aborted it
        is_settled = notify_finished(run)
    if is_settled and run.parent_id and has_waiting_parent:
        for parent in Run.objects.filter(pk=run.parent_id, status=Status.WAITING, wake_at=None):
            if not parent.has_jobs_out():
                _move(parent, Status.QUEUED)


def _lane(run: Run) -> QuerySet[Run]:
    return Run.objects.live().filter(guard=run.guard, lane=run.lane)


@contextmanager
def _latest(run: Run) -> Iterator[Run]:
    with locked(run.guard):
        yield reading.stored(run.pk)


def _move(run: Run, status: Status, **changes: Any) -> commit.Move:
    """`run` must have been read under the guard."""
    statement, columns = moving(run, status, **changes)
    if run.ended or (moved := statement.run()).outcome == "stale":
        raise RuntimeError(f"{run} is {run.status}, and cannot become {status}.")
    if moved.outcome == "busy":
        raise Busy(run.guard)
    if run.hold and not (run.hold.get("outlasts_waits") and status in LIVE):
        holds.release(run)
    if moved.has_backlog:
        _publish(run)
    vars(run).update(columns)
    return moved


def moving(run: Run, status: Status, **changes: Any) -> Moving:
    columns = _columns(status, changes)
    return commit.move(run, columns, _announcement(status, columns.get("error"))), columns


def _columns(status: Status, changes: dict[str, Any]) -> dict[str, Any]:
    return {"wakeable": True, **changes, "status": status.value, "published_at": None, "held_back_at": None}


def _announcement(status: str, error: Error | None) -> dict[str, Any]:
    return {"status": str(status), **({"error": error} if error else {})}


def _publish(run: Run) -> None:
    """The run has become claimable, or has made room for one that is."""
    dispatch.publish(run.principal_id, run.attended)
