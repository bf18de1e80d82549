"""A run's writes as plain data, and the fenced commits that store them.

On PostgreSQL a commit is one call of a function in jobs/sql/functions.sql. Elsewhere Python does the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from jobs.accounting import budgets, holds
from jobs.db import functions, guard
from jobs.db.functions import Call
from jobs.db.rows import Rows, row_of, updates
from jobs.db.statements import Local, Prepared, Statement, prepared
from jobs.models import Command, Run
from jobs.models.budget import Usage
from jobs.models.event import NewEvent
from jobs.models.run import activity_line
from jobs.runs.exposure import Spread
from jobs.text.storable import storable

# The columns that a change of status may set.
STATE = (
    *("status", "result", "error", "activity", "stop", "woken", "wake_at", "wakeable", "deadline"),
    *("published_at", "held_back_at", "celery_id", "worker_id", "fence", "writes"),
    *("attempts", "retries", "stalls", "started_at", "finished_at"),
)
NO_USAGE = Usage()


@dataclass
class Changes:
    events: list[NewEvent] = field(default_factory=list)
    activity: str | None = None
    usage: Usage = NO_USAGE
    seconds: float = 0  # in model calls and tools, for the budgets
    ends_hold: bool = False
    hold: holds.Hold | None = None  # placed only if the budgets have room: see `Answer.is_held`
    command: Command | None = None  # stored as it starts, and again once it has a `finished_at`
    spread: Spread | None = None
    rows: list[Rows] = field(default_factory=list)
    unless: Prepared[Any] | None = (
        None  # given the run's id. If it finds a row under the guard, none is stored
    )
    is_progress: bool = False  # a step has been finished, so earlier takeovers no longer count
    is_up_to_date: bool = False  # the job has seen all that woke it

    def columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {} if self.activity is None else {"activity": activity_line(self.activity)}
        return (
            columns
            | ({"stalls": 0} if self.is_progress else {})
            | ({"woken": False} if self.is_up_to_date else {})
        )

    def as_json(self) -> dict[str, Any]:
        return self.columns() | {
            "usage": self.usage,
            "seconds": self.seconds,
            "ends_hold": self.ends_hold,
            "spread": self.spread,
            "command": self.command and row_of(self.command),
            "events": [vars(each) | {"data": storable(each.data)} for each in self.events],
            "hold": self.hold and self.hold.as_json(),
            "rows": [each.as_json() for each in self.rows if each.rows],
            "unless": self.unless and self.unless.built.numbered,
            "at": datetime.now(UTC),
            "is_priced": bool(self.hold and self.hold.cost is not None),
        }


class Claim(NamedTuple):
    """An attempt's right to make its next commit."""

    run: Run
    fence: UUID
    writes: int  # that it has committed so far

    def as_json(self) -> dict[str, Any]:
        return {
            "run": self.run.pk,
            "fence": self.fence,
            "writes": self.writes,
            **guard.as_json(self.run.guard),
        }


class Answer(NamedTuple):
    # ours: checked, and nothing written. landed: an earlier try was stored, and only its answer was lost.
    outcome: Literal["ours", "stored", "landed", "busy", "fenced"]
    stop: dict[str, str] | None = None  # the error that the run has been told to end with
    is_held: bool = False

    @property
    def is_stored(self) -> bool:
        return self.outcome in ("stored", "landed")


def commit(claim: Claim, changes: Changes) -> Statement[Answer]:
    """Store the changes if the claim still holds. In a transaction, the guard stays held until its end."""
    if functions.are_installed():
        return Call("jobs_commit", (claim.as_json(), changes.as_json()), lambda answer: Answer(**answer))

    def here() -> Answer:
        with guard.locked(claim.run.guard):
            answer = check(claim)
            may_store = answer.outcome == "ours" and not is_barred(claim.run, changes)
            return apply(claim, changes, answer) if may_store else answer

    return Local(here)


CHECKED = ("status", "fence", "writes", "stop", "hold")


@prepared
def _checked(run: Any) -> QuerySet[Run, Any]:
    return Run.objects.filter(pk=run).values_list(*CHECKED)


def check(claim: Claim) -> Answer:
    """Whether the run is still the claim's. The caller holds the guard."""
    return answer_to(claim, next(iter(_checked(claim.run.pk).run()), None))


def answer_to(claim: Claim, checked: Sequence[Any] | None) -> Answer:
    """`checked` has the run's columns that are in CHECKED."""
    for status, fence, writes, stop, hold in [checked] if checked else ():
        if (fence, writes) == (claim.fence, claim.writes + 1):
            return Answer("landed", stop, hold is not None)
        if (status, fence, writes) == (Run.Status.RUNNING, claim.fence, claim.writes):
            return Answer("ours", stop, hold is not None)
    return Answer("fenced")


def is_barred(run: Run, changes: Changes) -> bool:
    return bool(changes.unless and changes.unless(run.pk).run())


def apply(claim: Claim, changes: Changes, checked: Answer) -> Answer:
    run, is_held = claim.run, checked.is_held
    for rows in [*changes.rows, updates(Run, {run.pk: changes.columns() | {"writes": claim.writes + 1}})]:
        rows.store()
    if changes.seconds or changes.usage != NO_USAGE:
        run.add_usage(changes.usage, changes.seconds)
    if changes.ends_hold and is_held:
        holds.release(run)
        is_held = False
    if changes.hold and not is_held:
        is_held = budgets.hold_if_free(run, changes.hold)
    if changes.command:
        _store_command(changes.command)
    if changes.spread:
        changes.spread.apply()
    for event in changes.events:
        run.add_event(event)
    return Answer("stored", checked.stop, is_held)


def _store_command(command: Command) -> None:
    row = row_of(command)
    if command.finished_at:
        ending = {name: row[name] for name in ("exit_code", "output_bytes", "finished_at")}
        Command.objects.filter(run=command.run_id, started_at=command.started_at).update(**ending)
    else:
        Command.objects.create(**row)


class Move(NamedTuple):
    """The outcome of `move`, and what may need attention after it. Each False saves the caller a query."""

    outcome: Literal["stored", "stale", "busy"]
    has_backlog: bool = True  # some run is queued, and not published yet
    has_children: bool = True
    has_followers: bool = True  # in its lane
    has_waiting_parent: bool = True


POSITION = ("status", "fence", "retries")  # a run that times out while it is queued keeps the first two


@prepared
def _position(run: Any) -> QuerySet[Run, Any]:
    return Run.objects.filter(pk=run).values_list(*POSITION)


def move(run: Run, state: dict[str, Any], announcement: dict[str, Any]) -> Statement[Move]:
    """For `lifecycle`: set these columns and record a `status` event, unless the run has moved on."""
    as_read = {name: getattr(run, name) for name in POSITION}
    if functions.are_installed():
        before = {"run": run.pk, "lock": guard.key_of(run.guard)} | as_read
        after = {name: getattr(run, name) for name in STATE} | state
        event = {"data": announcement, "at": timezone.now()}
        return Call("jobs_move", (before, after, event), lambda answer: Move(**answer))

    def here() -> Move:
        with guard.locked(run.guard):
            if _position(run.pk).run() != [tuple(as_read.values())]:
                return Move("stale")
            updates(Run, {run.pk: state}).store()
            run.record("status", **announcement)
            return Move("stored", bool(backlog().run()))

    return Local(here)


@prepared
def backlog() -> QuerySet[Run, Any]:
    """Finds a row if some run is queued, and not published yet."""
    return Run.objects.claimable().filter(published_at=None).order_by("created_at").values_list("pk")[:1]
