"""What a step writes, as plain data, and the commit that stores it.

The loop decides from its `Standing`: the inbox, the to-dos and the rights, as last read. A commit stores a
step only if that standing still holds. Otherwise it returns the new one, and the loop decides again.
On PostgreSQL that is one call of a function in the SQL files of agents/migrations. Elsewhere it is plain ORM.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ParamSpec, TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import F

from agents.conversations.exposure import expose
from agents.models import Agent, Assignment, Conversation, Message
from agents.tools.rights import Rights
from jobs.accounting.holds import Hold
from jobs.db import functions, guard
from jobs.models import Exposure, Run, Task
from jobs.models.event import NewEvent
from jobs.runs import commit, exposure
from jobs.runs.commit import Answer, Changes, Claim
from jobs.runs.exposure import Mark
from jobs.worker.attempt import Attempt

P = ParamSpec("P")
T = TypeVar("T")

RIGHTS = ("tools", "auto_approve", "grants", "hosts", "sandbox_network")


@dataclass(frozen=True)
class Standing:
    """What others may change while the loop runs."""

    unread: bool | None  # None if the inbox has nothing for the run, and False if nothing there wakes it
    todos: list[dict[str, str]]
    notes: list[str]
    loaded: dict[str, Any]
    summarized_to: int
    goal: dict[str, Any] | None
    mark: Mark | None
    files_mark: Mark | None
    is_active: bool  # the principal
    runs_as: bool  # its task runs as a service account
    rights: dict[str, dict[str, Any]]  # by agent's id


@dataclass
class Step:
    """What has been done, and is not stored yet."""

    messages: list[Message] = field(default_factory=list)
    changes: Changes = field(default_factory=Changes)
    mark: Mark | None = None  # for the conversation and the run
    from_files: list[Message] = field(default_factory=list)  # results that are as exposed as the workspace

    def add(self, message: Message, event: NewEvent, seconds: float = 0) -> None:
        self.messages.append(message)
        self.changes.events.append(replace(event, data=event.data | {"message": message.position}))
        self.changes.seconds += seconds


@dataclass
class Start:
    """What is about to be done: tool calls, or a model call."""

    activity: str | None = None
    events: list[NewEvent] = field(default_factory=list)
    hold: Hold | None = None
    files_mark: Mark | None = None  # if an exposed model is about to write files
    is_model_call: bool = False


class Store:
    def __init__(self, attempt: Attempt, conversation: Conversation, agents: Sequence[Agent]) -> None:
        self.attempt, self.conversation, self.agents, self.step = attempt, conversation, agents, Step()
        self.standing = self.read_standing()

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
        return (await self.attempt.transact(lambda claim: self._commit(claim, start))).is_stored

    async def flush(self) -> None:
        """Store the step, with nothing starting."""

        def until_stored(claim: Claim) -> Answer:
            while (answer := self._commit(claim, None)).outcome == "ours":
                continue  # the standing had changed
            return answer

        if self.step.messages:
            await self.attempt.transact(until_stored)

    async def write(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """For the rare paths: store the step, write with the ORM, and read the standing again."""

        def write_and_read() -> tuple[T, Standing]:
            return function(*args, **kwargs), self.read_standing()

        await self.flush()
        value, self.standing = await self.attempt.write(write_and_read)
        return value

    def read_standing(self) -> Standing:
        if functions.are_installed():
            return Standing(**functions.call("agents_standing", self._place))
        return _standing_by_orm(self.attempt.run, self.conversation, self.agents)

    @cached_property
    def _place(self) -> dict[str, Any]:
        run, ids = self.attempt.run, [each.pk for each in self.agents]
        place = {"run": run.pk, "principal": run.principal_id, "task": run.charged_to_id, "agents": ids}
        return place | {"uploads": exposure.uploads_of(self.conversation.workspace)}

    def _commit(self, claim: Claim, start: Start | None) -> Answer:
        """All in the database thread, so that no cancellation comes between a commit and its bookkeeping."""
        writes = self._writes(start)
        if functions.are_installed():
            answer = functions.call(
                "agents_commit_step", claim.as_json(), self._place, vars(self.standing), writes.as_json()
            )
            standing = answer.pop("standing", None)
            answer, self.standing = Answer(**answer), Standing(**standing) if standing else self.standing
        else:
            answer = self._commit_by_orm(claim, writes)
        if answer.is_stored:
            self.step = Step()
        return answer

    def _writes(self, start: Start | None) -> "Writes":
        step, begun = self.step, start or Start()
        for message in step.from_files if self.standing.files_mark else ():
            message.addresses = []  # a stranger may have written them
        changes = replace(
            step.changes,
            events=[*step.changes.events, *begun.events],
            activity=begun.activity,
            hold=begun.hold,
            is_progress=bool(step.messages),
            is_up_to_date=begun.is_model_call,
        )
        mark = self.mark if step.mark or step.from_files else None
        return Writes(step.messages, changes, mark, begun.files_mark, starts=start is not None)

    def _commit_by_orm(self, claim: Claim, writes: "Writes") -> Answer:
        with guard.locked(claim.run.guard):
            answer, standing = commit.check(claim), self.read_standing()
            if answer.outcome == "ours" and standing == self.standing and not (writes.starts and answer.stop):
                answer = commit.apply(claim, writes.changes_with(self._insert(writes.messages)), answer)
                expose(self.conversation, claim.run.pk, writes.mark)
                exposure.expose(writes.files_mark, self.conversation.workspace)
                standing = self.read_standing() if writes.mark or writes.files_mark else standing
        self.standing = standing
        return answer

    def _insert(self, messages: list[Message]) -> dict[int | None, int]:
        copies = [Message(**functions.row_of(each)) for each in messages]
        return {each.position: each.pk for each in Message.objects.bulk_create(copies)}


@dataclass(frozen=True)
class Writes:
    """A step and a start as one commit. An event names its `message` by position, for want of an id."""

    messages: list[Message]
    changes: Changes
    mark: Mark | None
    files_mark: Mark | None
    starts: bool

    def as_json(self) -> dict[str, Any]:
        messages = list(map(functions.row_of, self.messages))
        return vars(self) | {"messages": messages, "changes": self.changes.as_json()}

    def changes_with(self, ids: dict[int | None, int]) -> Changes:
        events = [
            replace(each, data=each.data | {"message": ids[each.data["message"]]})
            if "message" in each.data
            else each
            for each in self.changes.events
        ]
        return replace(self.changes, events=events)


def _standing_by_orm(run: Run, conversation: Conversation, agents: Sequence[Agent]) -> Standing:
    lists = {name: F(f"speaks_in__{name}") for name in ("todos", "notes", "loaded", "summarized_to")}
    quiet = list(conversation.inbox().filter(run=run).values_list("quiet", flat=True))
    uploads = exposure.uploads_of(conversation.workspace)
    marked = Exposure.objects.filter(pk__in=[conversation.pk, conversation.workspace, uploads])
    marks = dict(marked.values_list("pk", "mark"))
    rights = Agent.objects.filter(pk__in=[each.pk for each in agents]).values("pk", *RIGHTS)
    own: Any = Assignment.objects.values("goal", is_active=F("run__principal__is_active"), **lists).get(
        run=run
    )
    return Standing(
        **own,
        unread=not all(quiet) if quiet else None,
        mark=marks.get(conversation.pk),
        files_mark=marks.get(conversation.workspace) or marks.get(uploads),
        runs_as=Task.objects.filter(pk__in=[run.charged_to_id], run_as__isnull=False).exists(),
        rights={str(each.pop("pk")): each for each in map(dict, rights)},
    )
