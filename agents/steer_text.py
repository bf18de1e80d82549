"""The message that carries a job's outcome."""

import json

from agents.models import Conversation, Message
from agents.prompts import render
from agents.tools.record import record_of_calls
from agents.tools.registry import Output
from agents.tools.results import cut_down
from jobs import exposure
from jobs.models import Run
from jobs.outcomes import PARENT_ENDED
from jobs.shortening import head_and_tail

OUTCOME_LENGTH = 12_000
INPUT_LENGTH = 600
VERBS = {
    "succeeded": "has finished",
    "failed": "has failed",
    "skipped": "was skipped",
    "aborted": "was aborted: do not start it again unasked",
}


def steer_of(run: Run, conversation: Conversation) -> Message:
    # A conversation that did not start the job has yet to hear what it was about.
    asked = None if run.parent_id else head_and_tail(_json(run.input), INPUT_LENGTH)
    parts = {
        "input": asked,
        "error": run.error,
        "result": without_files(run.result) if isinstance(run.result, dict) else run.result,
    }
    if run.kind == "agent" and run.parent_id:
        parts["result"] = (run.result or {}) | {"tool_calls": record_of_calls(run)}
    outcome = _json({name: part for name, part in parts.items() if part})
    if len(outcome) > OUTCOME_LENGTH:
        # Within the job's ending, whose transaction cannot wait for a large workspace to be measured.
        exposure.expose(exposure.mark_of_runs([run]), conversation.workspace)
        outcome = cut_down(Output(outcome), conversation.files, OUTCOME_LENGTH, if_room=False).text
    return Message(
        role=Message.Role.STEER,
        text=render("steer", run=run, verb=VERBS[run.status], outcome=outcome),
        source_run=run,
        quiet=bool(run.error and run.error["code"] == PARENT_ENDED),
    )


def without_files(result: dict[str, object]) -> dict[str, object]:
    """A page or a picture stays in the workspace, where the result's `path` names it."""
    return {
        name: part for name, part in result.items() if not (name in ("html", "svg") and result.get("path"))
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
