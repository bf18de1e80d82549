"""What the end of a run means for conversations: a job steers one, and a turn leaves one in order."""

import json
from typing import Any

from django.dispatch import receiver

from agents import inbox
from agents.models import Assignment, Conversation, Message
from agents.prompts import render
from jobs import lifecycle
from jobs.models import Run
from jobs.outcomes import PARENT_ENDED
from jobs.signals import run_finished
from jobs.text import head_and_tail

OUTCOME_LENGTH = 12_000
INPUT_LENGTH = 600
VERBS = {
    "succeeded": "has finished",
    "failed": "has failed",
    "skipped": "was skipped",
    "aborted": "was aborted: do not start it again unasked",
}


@receiver(run_finished)
def tell_conversations(run: Run, **_: Any) -> None:
    assignment = Assignment.objects.select_related("speaks_in", "steers").filter(run=run).first()
    if assignment and assignment.speaks_in:
        _pass_on_inbox(run, assignment.speaks_in)
    if assignment and assignment.steers and not (assignment.awaited and _wakes_its_caller(run)):
        inbox.deliver(assignment.steers, [_steer_of(run)], cause=run)


def _wakes_its_caller(run: Run) -> bool:
    """If the turn that was waiting for it has ended, it steers after all."""
    if caller := Run.objects.live().filter(children=run).first():
        lifecycle.wake(caller)
    else:
        Assignment.objects.filter(run=run).update(awaited=False)
    return caller is not None


def _pass_on_inbox(turn: Run, conversation: Conversation) -> None:
    """What a turn never read gets another, unless it was stopped along with that turn."""
    unread = list(conversation.inbox().filter(run=turn).select_related("source_run"))
    if not unread and turn.status == Run.Status.SUCCEEDED:
        return
    if turn.status == Run.Status.ABORTED:
        reader = inbox.reader(conversation)
        if unread and turn.input.get("prompt") and reader and reader.created_at < turn.created_at:
            unread.pop(0).delete()  # or the turn ahead would act on it. The run's input still has the text
        for message in unread:
            message.quiet |= message.source_run is None or message.source_run.parent_id == turn.pk
    inbox.deliver(conversation, unread, cause=turn)


def _steer_of(run: Run) -> Message:
    # A conversation that did not start the job has yet to hear what it was about.
    asked = None if run.parent_id else head_and_tail(_json(run.input), INPUT_LENGTH)
    parts = {"input": asked, "error": run.error, "result": _without_files(run.result)}
    outcome = _json({name: part for name, part in parts.items() if part})
    return Message(
        role=Message.Role.STEER,
        text=render("steer", run=run, verb=VERBS[run.status], outcome=head_and_tail(outcome, OUTCOME_LENGTH)),
        source_run=run,
        quiet=bool(run.error and run.error["code"] == PARENT_ENDED),
    )


def _without_files(result: dict[str, object] | None) -> dict[str, object] | None:
    """A page or a picture stays in the workspace, where the result's `path` names it."""
    if not (result and result.get("path")):
        return result
    return {name: part for name, part in result.items() if name not in ("html", "svg")}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
