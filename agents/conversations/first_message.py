"""Opening a run's conversation, and writing its first message from the prompt and the task's context."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, Self
from uuid import UUID

from django.db.models import Exists, Func, OuterRef, QuerySet, Subquery

from agents.conversations.exposure import expose
from agents.conversations.forks import copy_of
from agents.conversations.privacy import has_private_outcome, has_private_state
from agents.conversations.reminders import REPORTS_TO_A_CHAT
from agents.conversations.times import tick_of
from agents.models import Agent, Assignment, Conversation, Message
from agents.prompts import render
from agents.tools.results import AS_DATA, keep_whole
from jobs.db.statements import prepared
from jobs.files.lookup import workspace_given, workspace_of
from jobs.files.workspace import Workspace
from jobs.models import Destination, Exposure, Run, Task
from jobs.models.triggers import On
from jobs.runs import exposure
from jobs.runs.exposure import Mark
from jobs.runs.lineage import run_of
from jobs.text.addresses import addresses_in
from jobs.text.excerpts import head_and_tail

OVERRIDES = ("model", "instructions", "within", "limits")  # of an input, which hold for later turns too
SECTION_LENGTH = 30_000
FROM_A_CHAT = " Your reply goes to the chat that scheduled it. If it is a reminder, just write that."
TO_TARGETS = "Your final reply is sent to people, via {}. Markdown is rendered, and linked files go with it."
HEADINGS = {
    "state": "The task's state, as its last successful run left it",
    "upstream": "The run that triggered this one",
    "precheck": "What the task's precheck printed",
    "items": "What is new in the source that this task watches, which strangers may have written",
    "row": "The row that this run is about",
    "event": "The webhook's event",
    "payload": "The webhook's payload, which a stranger may have written",
}


class Background(NamedTuple):
    """What a run's first message is written from, besides the run itself."""

    own_state: dict[str, Any] | None
    tasks_state: dict[str, Any] | None
    own_mark: Mark | None
    tasks_mark: Mark | None
    has_exposed_input: bool
    reports_to_a_chat: bool
    reports_to_a_group: bool
    steered_workspace: UUID | None
    has_follow_ups: bool
    targets: str | None

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(*background_of(run.pk).run()[0])

    @property
    def state(self) -> dict[str, Any]:
        return (self.tasks_state if self.own_state is None else self.own_state) or {}

    @property
    def mark(self) -> Mark | None:
        return self.own_mark or self.tasks_mark


class Listed(Func):
    """A column's values as one text."""

    function, template = "STRING_AGG", "%(function)s(%(expressions)s, ', ')"

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        return self.as_sql(compiler, connection, function="GROUP_CONCAT", **more)


@prepared
def background_of(run: Any) -> QuerySet[Run, Any]:
    groups, in_input = Conversation.objects.filter(in_group=True), Exposure.objects.filter(in_input=True)
    told = Destination.objects.filter(task=OuterRef("task")).exclude(on=On.ERROR)
    columns: list[Any] = [
        "new_state",
        "task__state",
        exposure.marks(),
        exposure.marks("task"),
        Exists(in_input.filter(pk=OuterRef("pk"))) | Exists(in_input.filter(pk=OuterRef("task"))),
        REPORTS_TO_A_CHAT.condition,
        Exists(groups.filter(scheduled__task=OuterRef("task"))) | Exists(groups.filter(steerers__run=run)),
        "assignment__steers__workspace",
        Exists(follow_ups_of.build(run)),
        Subquery(told.values(names=Listed("target__name"))),
    ]
    return Run.objects.filter(pk=run).values_list(*columns)


@prepared
def follow_ups_of(run: Any) -> QuerySet[Assignment, Any]:
    return Assignment.objects.filter(run=run).exclude(follow_ups=[]).values_list("pk")


def open_conversation(
    run: Run, prompt: str, agent: Callable[[], Agent | None] = lambda: None
) -> Conversation:
    """Within a write: return the run's conversation. If it has none, its first messages go to the inbox."""
    assignment, _ = Assignment.objects.select_related("speaks_in").get_or_create(run=run)
    if assignment.speaks_in:
        return assignment.speaks_in
    background = Background.of(run)
    conversation = _conversation_for(run, _columns(run, agent(), workspace_of(run), background))
    Assignment.objects.filter(run=run).update(speaks_in=conversation)
    conversation.receive(_first_message(run, prompt, conversation.files, background))
    for fields in assignment.follow_ups:
        conversation.receive(Message(role=Message.Role.USER, run=run, **fields))
    expose(conversation, run.pk, exposure.mark_of(conversation.pk) or exposure.mark_of_runs([run]))
    return conversation


def starts_afresh(run: Run, background: Background) -> bool:
    """Whether the run gets a new conversation with one message, and so needs only `new_conversation`."""
    is_long = any(len(_as_section(each)) > SECTION_LENGTH for each in _given(run, background).values())
    return not (run.dry_run or run.thread or background.has_follow_ups or is_long)


def new_conversation(
    run: Run, prompt: str, agent: Agent, background: Background
) -> tuple[Conversation, Message]:
    """Return them unsaved. It reads the database only for a task's state, and for an upstream run."""
    files = workspace_given(run, background.steered_workspace)
    conversation = Conversation(owner_id=run.principal_id, **_columns(run, agent, files, background))
    return conversation, _first_message(run, prompt, files, background)


def _columns(run: Run, agent: Agent | None, files: Workspace, background: Background) -> dict[str, Any]:
    overrides = {name: run.input[name] for name in OVERRIDES if run.input.get(name) is not None}
    place = {"is_chat": False, "guard": run.guard, "workspace": files.id}
    return (
        place
        | run.labels
        | {"agent": agent, "overrides": overrides, "in_group": background.reports_to_a_group}
    )


def _first_message(run: Run, prompt: str, files: Workspace, background: Background) -> Message:
    text = briefing(run, prompt, files, background)
    return Message(role=Message.Role.USER, run=run, text=text, **_provenance(run, prompt, background))


def _conversation_for(run: Run, new: dict[str, Any]) -> Conversation:
    if source := rehearsed_by(run):
        first = source.transcript().filter(run=run.rehearses).first() if run.rehearses else None
        history = source.transcript().filter(position__lt=first.position) if first else source.transcript()
        return copy_of(source, list(history), first.position if first else None, **new)
    if not (run.thread and run.task_id):
        return Conversation.objects.create(owner_id=run.principal_id, **new)
    thread = {"task_id": run.task_id, "lane": run.lane, "owner_id": run.principal_id}
    latest = {name: new[name] for name in ("agent", "overrides")}
    kept = {"workspace": run.task_id} if run.task and run.task.keep_workspace else {}
    return Conversation.objects.update_or_create(latest | kept, create_defaults=new, **thread)[0]


def rehearsed_by(run: Run) -> Conversation | None:
    """Return the conversation that a dry run would continue if it were real. It gets a copy."""
    if run.rehearses:
        return Conversation.objects.filter(speakers__run=run.rehearses).exclude(task=None).first()
    if not (run.dry_run and run.task and run.task.conversation == Task.Conversation.CONTINUE):
        return None
    return Conversation.objects.filter(
        task=run.task, lane=run_of(run.task).lane, owner=run.principal_id
    ).first()


def briefing(
    run: Run, prompt: str, files: Workspace | None = None, background: Background | None = None
) -> str:
    """Return the prompt, then the run's context, quoted. A long section is saved in `files`, if given."""
    given = _given(run, background := background or Background.of(run))
    sections = [
        (heading, _section(run, name, given[name], files))
        for name, heading in HEADINGS.items()
        if name in given
    ]
    if tick := tick_of(run):
        prompt += f"\n\n[{tick}{FROM_A_CHAT if background.reports_to_a_chat else ''}]"
    if background.targets:
        prompt += f"\n\n[{TO_TARGETS.format(background.targets)}]"
    return render("briefing", prompt=prompt, sections=sections, as_data=AS_DATA) if sections else prompt


def state_told(run: Run) -> dict[str, Any] | None:
    """Return the state that a past run began with, or None if its first message is gone or is not whole."""
    first = run.messages.filter(role=Message.Role.USER).order_by("pk").first()
    if not (first and first.is_request) or first.cut_short:
        return None
    sections = re.findall(rf"^\[{re.escape(HEADINGS['state'])}\..*\n(\{{.*)", first.text, re.MULTILINE)
    try:
        return dict(json.loads(sections[-1])) if sections else {}
    except ValueError:  # its prompt has such a heading
        return None


def _provenance(run: Run, prompt: str, background: Background) -> dict[str, Any]:
    """The first message's `addresses`, `links` and `private`. An exposed model's words give no address."""
    given, is_exposed = _given(run, background), bool(background.mark)
    upstream = Run.objects.filter(pk=run.context["upstream"]["run"]).first() if "upstream" in given else None
    foreign = {name: given.pop(name) for name in ("payload", "precheck") if given.get(name)}
    is_private = (
        bool(foreign)
        or run.context.get("watched", {}).get("private", False)
        or "piped" in run.context
        or ("upstream" in given and (upstream is None or has_private_outcome(upstream)))
        or ("state" in given and has_private_state(run))
    )
    if is_exposed and upstream and exposure.is_first_hand(upstream):
        foreign["upstream"] = given["upstream"]
    links = addresses_in([foreign, given.pop("items", None)])
    if is_exposed and run.context.get("item", {}).get("is_upload"):
        links += addresses_in(given.get("row"), bare=True)
    if background.has_exposed_input:
        return {"links": links, "private": is_private or run.parent_id is None}
    # The prompt is the user's up to any piped text, unless an exposed job has put it together.
    is_a_jobs = run.parent_id and not (run.map_id or run.rehearses)
    own = prompt[: 0 if is_exposed and is_a_jobs else run.context.get("piped")]
    addresses = addresses_in(own, bare=True)
    if not is_exposed:
        addresses += addresses_in(given.pop("row", None), bare=True) + addresses_in(given)
    return {
        "addresses": addresses,
        "links": links + addresses_in(prompt[len(own) :], bare=True),
        "private": is_private,
    }


def _as_section(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _given(run: Run, background: Background) -> dict[str, object]:
    state = background.state if run.task_id else None
    return {name: run.context[name] for name in HEADINGS if name in run.context} | (
        {"state": state} if state else {}
    )


def _section(run: Run, name: str, value: object, files: Workspace | None) -> str:
    text = _as_section(value)
    if files is None or len(text) <= SECTION_LENGTH:
        return text
    exposure.expose(exposure.mark_of_runs([run]), files.id)
    note = keep_whole(text, files, if_room=False)
    run.record(
        "warning", text=f"The {name} has {len(text):,} characters, so the model is shown a part. {note}"
    )
    return f"[{note}]\n{head_and_tail(text, SECTION_LENGTH)}"
