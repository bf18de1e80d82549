"""The message that carries a job's outcome."""

import json
import re

from django.utils.text import Truncator

from agents.models import Conversation, Message
from agents.prompts import render
from agents.tools.registry import Output
from agents.tools.results import cut_down
from jobs import exposure
from jobs.models import Run
from jobs.outcomes import PARENT_ENDED
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import masked

OUTCOME_LENGTH = 12_000
INPUT_LENGTH = 600
VERBS = {
    "succeeded": "has finished",
    "failed": "has failed",
    "skipped": "was skipped",
    "aborted": "was aborted: do not start it again unasked",
}
CALLS, LENGTH = 12, 120
ENCODED = re.compile(r"[A-Za-z0-9+/=]{100,}")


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
    """Leave out a result's HTML or SVG if its `path` names a copy in the workspace."""
    return {
        name: part for name, part in result.items() if not (name in ("html", "svg") and result.get("path"))
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def record_of_calls(run: Run) -> list[str]:
    arguments: dict[str, str] = {}
    lines = []
    for calls, answers, text in run.messages.order_by("position").values_list("calls", "answers", "text"):
        arguments |= {call["id"]: call["arguments"] for call in calls}
        if answers:
            lines.append((answers["tool"], arguments.get(answers["id"], ""), text))
    earlier = [f"({len(lines) - CALLS} earlier calls)"] if len(lines) > CALLS else []
    return earlier + [
        f"{_short(tool)}({_short(given)}) -> {_short(text)}" for tool, given, text in lines[-CALLS:]
    ]


def _short(text: str) -> str:
    return Truncator(masked(" ".join(ENCODED.sub("[data]", text).split()))).chars(LENGTH)
