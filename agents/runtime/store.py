"""What a step writes, as plain data, and the commit that stores it.

The loop decides from its `Standing`: the inbox, the to-dos and the rights, as last read. A commit stores a
step only if that standing still holds. Otherwise it returns the new one, and the loop decides again.
On PostgreSQL that is one call of a function in agents/sql/functions.sql. Elsewhere Python does the same.
"""

import asyncio
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, partial
from typing import Any, ParamSpec, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet, Subquery

from agents.conversations.exposure import expose
from agents.models import Agent, Assignment, Conversation, Message
from agents.tools.rights import Rights
from jobs.accounting.ceilings import any_is_set
from jobs.accounting.holds import Hold
from jobs.db import functions, guard
from jobs.db.functions import Call
from jobs.db.rows import inserts, row_of
from jobs.db.statements import Local, Statement, prepared
from jobs.models import Exposure, Task
from jobs.models.event import NewEvent
from jobs.runs import commit, exposure
from jobs.runs.commit import Answer, Changes, Claim
from jobs.runs.exposure import Mark
from jobs.worker.attempt import Attempt
from jobs.worker.database import build, send

P = ParamSpec("P")
T = TypeVar("T")

RIGHTS = ("tools", "auto_approve", "grants", "hosts", "sandbox_network")


class Inbox(StrEnum):
    """What the inbox has for the run."""

    EMPTY = "empty"
    QUIET = "quiet"  # only messages that wake nobody
    WAKES = "wakes"


@dataclass
class Standing:
    """What others may change while the loop runs."""

    inbox: Inbox
    todos: list[dict[str, str]]
    notes: list[str]
    loaded: dict[str, Any]
    summarized_to: int
    goal: dict[str, Any] | None
    mark: Mark | None
    files_mark: Mark | None
    is_active: bool  # the principal
    runs_as: bool  # its task runs as a service account
    has_ceiling: bool  # its task
    rights: dict[str, dict[str, Any]]  # by agent's id


class Outdated(BaseException):
    """A read was made ahead of its commit, which found the standing changed or the run stopped.

    The step is now as it was before the read, and what came after `position` is to be forgotten.
    """

    def __init__(self, position: int) -> None:
        self.position = position


@dataclass
class Step:
    """What has been done, and is not stored yet."""

    messages: list[Message] = field(default_factory=list)
    changes: Changes = field(default_factory=Changes)
    mark: Mark | None = None  # for the conversation and the run
    from_files: list[Message] = field(default_factory=list)  # results that are as exposed as the workspace

    def add(self, message: Message, event: NewEvent, seconds: float = 0) -> None:
        self.messages.append(message)
        data = event.data | {"message": message.position}
        self.changes.events.append(NewEvent(event.type, data, event.cause))
        self.changes.seconds += seconds

    def copy(self) -> "Step":
        changes = copy(self.changes)
        changes.events = changes.events.copy()
        return Step(self.messages.copy(), changes, self.mark, self.from_files.copy())


@dataclass
class Start:
    """What is about to be done: tool calls, or a model call."""

    activity: str | None = None
    events: list[NewEvent] = field(default_factory=list)
    hold: Hold | None = None
    files_mark: Mark | None = None  # if an exposed model is about to write files
    is_model_call: bool = False


class Store:
    standing: Standing  # from `open` on

    def __init__(self, attempt: Attempt, conversation: Conversation, agents: Sequence[Agent]) -> None:
        self.attempt, self.conversation, self.agents, self.step = attempt, conversation, agents, Step()
        self._has_marked_run = False
        self._before_read: tuple[Step, int] | None = None  # the step and the position, while a read is ahead

    async def open(self, *reads: Statement[Any]) -> list[Any] | None:
        """Store the first step and read the standing. Return the answers of `reads`, or None if barred."""
        if unless := self.step.changes.unless:
            await build(unless)
        found: list[Any] = []

        async def write(claim: Claim) -> Answer:
            answer, found[:] = await self._send(claim, None, self._writes(None, self.step.mark), reads)
            return answer

        if not (await self.attempt.transact_inline(write)).is_stored:
            return None
        self.step.mark = self.standing.mark  # for the run, whose result may repeat the conversation
        return found

    @property
    def mark(self) -> Mark | None:
        """The conversation's, once the step is stored."""
        return (
            self.standing.mark
            or self.step.mark
            or (self.standing.files_mark if self.step.from_files else None)
        )

    @property
    def rights(self) -> Rights:
        """As the last commit read them. The next starts a call only if they are still the same."""
        run, standing = self.attempt.run, self.standing
        if not standing.is_active:
            raise PermissionDenied(f"The user {run.principal} is deactivated.")
        for agent in self.agents:
            # An agent that has been deleted allows nothing.
            vars(agent).update(standing.rights.get(str(agent.pk), {"tools": []}))
        return Rights.of(run, self.agents, self.conversation)

    async def commit(self, start: Start, decided_on: Standing) -> bool:
        """Store the step, and that this starts. False if it may not: then decide again."""
        if self.standing != decided_on:  # a write in between has brought news
            return False
        if not self.attempt.may_proceed:
            await self.flush()  # a step that has been paid for does not wait in memory
            await self.attempt.proceed()
            return False
        answer = await self.attempt.transact_inline(partial(self._commit, start))
        if answer.stop:  # the cancellation that it has caused must come before anything starts
            await asyncio.sleep(0)
        return answer.is_stored

    def go_ahead(self, call: NewEvent, position: int) -> None:
        """Note a call that is made before it is stored. Any commit may then raise `Outdated`."""
        self._before_read = self._before_read or (self.step.copy(), position)
        self.step.changes.events.append(call)

    async def confirm(self) -> None:
        """Store the step if a read is ahead of it."""
        if self._before_read:
            await self.flush()

    async def flush(self) -> None:
        """Store the step, with nothing starting."""

        async def until_stored(claim: Claim) -> Answer:
            while (answer := await self._commit(None, claim)).outcome == "ours":
                continue  # the standing had changed
            return answer

        if self.step.messages:
            await self.attempt.transact_inline(until_stored)

    async def write(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For the rare paths: store the step, write with the ORM, and read the standing again."""

        def write_and_read() -> tuple[T, Standing]:
            return function(*args, **kwargs), self.reading_standing().run()

        await self.flush()
        value, self.standing = await self.attempt.write(write_and_read)
        return value

    def reading_standing(self) -> Statement[Standing]:
        if functions.are_installed():
            return Call("agents_standing", (self._place,), lambda found: Standing(**found), writes=False)
        return Local(partial(_read_standing, self._place), writes=False)

    @cached_property
    def _place(self) -> dict[str, Any]:
        run, ids = self.attempt.run, [each.pk for each in self.agents]
        place = {"run": run.pk, "principal": run.principal_id, "task": run.charged_to_id, "agents": ids}
        return place | {"uploads": exposure.uploads_of(self.conversation.workspace)}

    async def _commit(self, start: Start | None, claim: Claim) -> Answer:
        step, standing = self.step, self.standing
        for message in step.from_files if standing.files_mark else ():
            message.addresses = []  # a stranger may have written them
        is_news = (step.mark or step.from_files) and not (standing.mark and self._has_marked_run)
        return (await self._send(claim, standing, self._writes(start, self.mark if is_news else None)))[0]

    async def _send(
        self, claim: Claim, assumed: Standing | None, writes: "Writes", reads: Sequence[Statement[Any]] = ()
    ) -> tuple[Answer, list[Any]]:
        """Within `Attempt.transact`, so that no cancellation comes between a commit and its bookkeeping."""
        statement: Statement[tuple[Answer, Standing | None]]
        if functions.are_installed():
            arguments = claim.as_json(), self._place, assumed and vars(assumed), writes.as_json()
            statement = Call("agents_commit_step", arguments, _read_answer)
        else:
            statement = Local(partial(self._commit_here, claim, assumed, writes))
        (answer, standing), *found = await send(statement, *reads, under=claim.run.guard)
        if standing:
            self.standing = standing
        if answer.is_stored:
            self.step, self._before_read = Step(), None
            self._has_marked_run = bool(writes.mark or (self._has_marked_run and self.standing.mark))
        elif answer.outcome == "ours" and self._before_read:
            (self.step, position), self._before_read = self._before_read, None
            raise Outdated(position)
        return answer, found

    def _writes(self, start: Start | None, mark: Mark | None) -> "Writes":
        step, begun = self.step, start or Start()
        may_hold = begun.hold and not any_is_set(self.attempt.run, self.standing.has_ceiling)
        news: dict[str, Any] = {
            "events": [*step.changes.events, *begun.events],
            "activity": begun.activity,
            "hold": begun.hold if may_hold else None,
            "is_progress": bool(step.messages),
            "is_up_to_date": begun.is_model_call,
        }
        changes = Changes(**vars(step.changes) | news)
        return Writes(step.messages, changes, mark, begun.files_mark, starts=bool(start or self._before_read))

    def _commit_here(
        self, claim: Claim, assumed: Standing | None, writes: "Writes"
    ) -> tuple[Answer, Standing | None]:
        with guard.locked(claim.run.guard):
            answer, standing = commit.check(claim), assumed and _read_standing(self._place)
            may_store = (
                answer.outcome == "ours" and standing == assumed and not (writes.starts and answer.stop)
            )
            if may_store and not commit.is_barred(claim.run, writes.changes):
                ids = {each.position: inserts(Message, [each]).store_one() for each in writes.messages}
                answer = commit.apply(claim, writes.changes_with(ids), answer)
                expose(self.conversation, claim.run.pk, writes.mark)
                exposure.expose(writes.files_mark, self.conversation.workspace)
                standing = None if writes.mark or writes.files_mark else standing
            is_there = standing is None and (assumed or answer.is_stored) and answer.outcome != "fenced"
            return answer, _read_standing(self._place) if is_there else standing


def _read_answer(found: dict[str, Any]) -> tuple[Answer, Standing | None]:
    standing = found.pop("standing", None)
    return Answer(**found), standing and Standing(**standing)


@dataclass
class Writes:
    """A step and a start as one commit. An event names its `message` by position, for want of an id."""

    messages: list[Message]
    changes: Changes
    mark: Mark | None
    files_mark: Mark | None
    starts: bool

    def as_json(self) -> dict[str, Any]:
        messages = list(map(row_of, self.messages))
        return vars(self) | {"messages": messages, "changes": self.changes.as_json()}

    def changes_with(self, ids: dict[int | None, int]) -> Changes:
        events = [
            replace(each, data=each.data | {"message": ids[each.data["message"]]})
            if "message" in each.data
            else each
            for each in self.changes.events
        ]
        return replace(self.changes, events=events)


def _read_standing(place: dict[str, Any]) -> Standing:
    ((*plain, wakes, is_quiet, on_files, on_uploads),) = _standing(place["run"], place["uploads"]).run()
    rights = {
        str(id): dict(zip(RIGHTS, own, strict=True))
        for agent in place["agents"]
        for id, *own in _rights(agent).run()
    }
    return Standing(
        **dict(zip(_PLAIN, plain, strict=True)),
        inbox=Inbox.WAKES if wakes else Inbox.QUIET if is_quiet else Inbox.EMPTY,
        files_mark=on_files or on_uploads,
        rights=rights,
    )


_task = Task.objects.filter(pk=OuterRef("run__charged_to"))
_PLAIN: dict[str, Any] = {
    **{name: f"speaks_in__{name}" for name in ("todos", "notes", "loaded", "summarized_to")},
    "goal": "goal",
    "mark": exposure.marks("speaks_in"),
    "is_active": "run__principal__is_active",
    "runs_as": Exists(_task.exclude(run_as=None)),
    "has_ceiling": Exists(_task.exclude(daily_cost_limit=None, monthly_cost_limit=None)),
}


@prepared
def _standing(run: Any, uploads: Any) -> QuerySet[Assignment, Any]:
    unread = Message.objects.filter(conversation=OuterRef("speaks_in"), position=None, run=run)
    return Assignment.objects.filter(run=run).values_list(
        *_PLAIN.values(),
        Exists(unread.filter(quiet=False)),
        Exists(unread),
        exposure.marks("speaks_in__workspace"),
        Subquery(Exposure.objects.filter(pk=uploads).values("mark")),
    )


@prepared
def _rights(agent: Any) -> QuerySet[Agent, Any]:
    return Agent.objects.filter(pk=agent).values_list("pk", *RIGHTS)
