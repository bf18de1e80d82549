"""Opening a run's conversation, and writing its first message from the prompt and the task's context."""

import json
from collections.abc import Callable
from typing import Any

from django.db.models import Q

from agents.conversations.exposure import expose
from agents.conversations.forks import copy_of
from agents.conversations.privacy import has_private_outcome, has_private_state
from agents.conversations.reminders import reports_to_a_chat
from agents.conversations.times import tick_of
from agents.models import Agent, Assignment, Conversation, Message
from agents.prompts import render
from agents.tools.results import keep_whole
from jobs.files.lookup import workspace_of
from jobs.files.workspace import Workspace
from jobs.models import Run, Task
from jobs.runs import exposure
from jobs.runs.lineage import run_of
from jobs.text.addresses import addresses_in
from jobs.text.excerpts import head_and_tail

OVERRIDES = ("model", "instructions", "within", "limits")  # of an input, which hold for later turns too
SECTION_LENGTH = 30_000
FROM_A_CHAT = " Your reply goes to the chat that scheduled it. If it is a reminder, just write that."
HEADINGS = {
    "state": "The task's state, as its last successful run left it",
    "upstream": "The run that triggered this one",
    "precheck": "What the task's precheck printed",
    "row": "The row that this run is about",
    "event": "The webhook's event",
    "payload": "The webhook's payload, which a stranger may have written",
}


def open_conversation(
    run: Run, prompt: str, agent: Callable[[], Agent | None] = lambda: None
) -> Conversation:
    assignment, _ = Assignment.objects.select_related("speaks_in__agent__connection").get_or_create(run=run)
    if assignment.speaks_in:
        return assignment.speaks_in
    conversation = _conversation_for(run, agent())
    Assignment.objects.filter(run=run).update(speaks_in=conversation)
    first = {"text": briefing(run, prompt, conversation.files), **_provenance(run, prompt)}
    for fields in [first, *assignment.follow_ups]:
        conversation.receive(Message(role=Message.Role.USER, run=run, **fields))
    expose(conversation, run.pk, exposure.mark_of(conversation.pk) or exposure.mark_of_runs([run]))
    return conversation


def _conversation_for(run: Run, agent: Agent | None) -> Conversation:
    overrides = {name: run.input[name] for name in OVERRIDES if run.input.get(name) is not None}
    latest = {"agent": agent, "overrides": overrides}
    new: dict[str, Any] = latest | {"is_chat": False, "guard": run.guard, "workspace": workspace_of(run).id}
    new |= run.labels | {"in_group": _reports_to_a_group(run)}
    if source := rehearsed_by(run):
        first = (
            source.transcript().filter(run=run.context["rehearses"]).first()
            if "rehearses" in run.context
            else None
        )
        history = source.transcript().filter(position__lt=first.position) if first else source.transcript()
        return copy_of(source, list(history), first.position if first else None, **new)
    if not (run.thread and run.task_id):
        return Conversation.objects.create(owner_id=run.principal_id, **new)
    thread = {"task_id": run.task_id, "lane": run.lane, "owner_id": run.principal_id}
    kept = {"workspace": run.task_id} if run.task and run.task.keep_workspace else {}
    return Conversation.objects.update_or_create(latest | kept, create_defaults=new, **thread)[0]


def _reports_to_a_group(run: Run) -> bool:
    heard_by = Q(scheduled__task=run.task_id) if run.task_id else Q(steerers__run=run)
    return Conversation.objects.filter(heard_by, in_group=True).exists()


def rehearsed_by(run: Run) -> Conversation | None:
    """Return the conversation that a dry run would continue if it were real. It gets a copy."""
    if "rehearses" in run.context:
        return Conversation.objects.filter(speakers__run=run.context["rehearses"]).exclude(task=None).first()
    if not (run.dry_run and run.task and run.task.conversation == Task.Conversation.CONTINUE):
        return None
    return Conversation.objects.filter(
        task=run.task, lane=run_of(run.task).lane, owner=run.principal_id
    ).first()


def briefing(run: Run, prompt: str, files: Workspace | None = None) -> str:
    """Return the prompt, then the run's context, quoted. A long section is saved in `files`, if given."""
    given = _given(run)
    sections = [
        (heading, _section(run, name, given[name], files))
        for name, heading in HEADINGS.items()
        if name in given
    ]
    if tick := tick_of(run):
        prompt += f"\n\n[{tick}{FROM_A_CHAT if reports_to_a_chat(run) else ''}]"
    return render("briefing", prompt=prompt, sections=sections) if sections else prompt


def _provenance(run: Run, prompt: str) -> dict[str, Any]:
    """The first message's `addresses`, `links` and `private`. An exposed model's words give no address."""
    given, is_exposed = _given(run), bool(exposure.mark_of(run.pk, run.task_id))
    upstream = Run.objects.filter(pk=run.context["upstream"]["run"]).first() if "upstream" in given else None
    foreign = {name: given.pop(name) for name in ("payload", "precheck") if given.get(name)}
    is_private = (
        bool(foreign)
        or "piped" in run.context
        or ("upstream" in given and (upstream is None or has_private_outcome(upstream)))
        or ("state" in given and has_private_state(run))
    )
    if is_exposed and upstream and exposure.is_first_hand(upstream):
        foreign["upstream"] = given["upstream"]
    links = addresses_in(foreign)
    if is_exposed and run.context.get("item", {}).get("is_upload"):
        links += addresses_in(given.get("row"), bare=True)
    if is_exposed and exposure.has_exposed_input(run):
        return {"links": links, "private": is_private or run.parent_id is None}
    # The prompt is the user's up to any piped text, unless an exposed job has put it together.
    own = prompt[: 0 if is_exposed and run.parent_id and not run.map_id else run.context.get("piped")]
    addresses = addresses_in(own, bare=True)
    if not is_exposed:
        addresses += addresses_in(given.pop("row", None), bare=True) + addresses_in(given)
    return {
        "addresses": addresses,
        "links": links + addresses_in(prompt[len(own) :], bare=True),
        "private": is_private,
    }


def _given(run: Run) -> dict[str, object]:
    state = run.task_state() if run.task_id else None
    return {name: run.context[name] for name in HEADINGS if name in run.context} | (
        {"state": state} if state else {}
    )


def _section(run: Run, name: str, value: object, files: Workspace | None) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if files is None or len(text) <= SECTION_LENGTH:
        return text
    exposure.expose(exposure.mark_of_runs([run]), files.id)
    note = keep_whole(text, files, if_room=False)
    run.record(
        "warning", text=f"The {name} has {len(text):,} characters, so the model is shown a part. {note}"
    )
    return f"[{note}]\n{head_and_tail(text, SECTION_LENGTH)}"
