"""The conversation that a run speaks in. An unattended run gets one, with its prompt, on first asking."""

from collections.abc import Callable

from agents.briefing import addresses_given, briefing
from agents.exposure import expose
from agents.models import Agent, Assignment, Conversation, Message
from agents.workspace import workspace_of
from jobs import exposure, rows
from jobs.models import Run

OVERRIDES = ("model", "instructions", "within", "limits")  # of an input, which hold for later turns too


def open_conversation(
    run: Run, prompt: str, agent: Callable[[], Agent | None] = lambda: None
) -> Conversation:
    assignment = rows.first(Assignment, run_id=run.pk) or rows.insert(Assignment(run_id=run.pk))
    if assignment.speaks_in_id:
        conversation = rows.get(Conversation, id=assignment.speaks_in_id)
        expose(conversation, run.pk, exposure.mark_of(conversation.pk))
        return conversation
    conversation = _conversation_for(run, agent())
    rows.change(Assignment, {"run_id": run.pk}, speaks_in_id=conversation.pk)
    first = {"text": briefing(run, prompt, conversation.files), "addresses": addresses_given(run, prompt)}
    for fields in [first, *assignment.follow_ups]:
        conversation.receive(Message(role=Message.Role.USER, run=run, **fields))
    expose(conversation, run.pk, exposure.mark_of(conversation.pk) or exposure.mark_of_runs([run]))
    return conversation


def _conversation_for(run: Run, agent: Agent | None) -> Conversation:
    overrides = {name: run.input[name] for name in OVERRIDES if run.input.get(name) is not None}
    latest = {"agent": agent, "overrides": overrides}
    new = latest | {"is_chat": False, "guard": run.guard, "workspace": workspace_of(run).id}
    if not (run.thread and run.task_id):
        return rows.insert(Conversation(owner_id=run.principal_id, **new))
    thread = {"task_id": run.task_id, "lane": run.lane, "owner_id": run.principal_id}
    kept = {"workspace": run.task_id} if run.task and run.task.keep_workspace else {}
    return Conversation.objects.update_or_create(latest | kept, create_defaults=new, **thread)[0]
