"""The message that carries a job's outcome."""

import json
import re

from agents.conversations.privacy import has_private_outcome
from agents.conversations.times import delay_of, tick_of
from agents.models import Conversation, Message
from agents.prompts import render
from agents.tools.registry import Output
from agents.tools.results import cut_down, keep_whole
from jobs.kinds.maps.publishing import chat_folder
from jobs.kinds.maps.results import result_names
from jobs.models import Run
from jobs.outcomes import PARENT_ENDED
from jobs.runs import exposure
from jobs.text.addresses import addresses_in
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import without_secrets

OUTCOME_LENGTH = 12_000
INPUT_LENGTH = 600
VERBS = {
    "succeeded": "has finished",
    "failed": "has failed",
    "skipped": "was skipped",
    "aborted": "was aborted: do not start it again unasked",
}
CALLS, RESULT_LENGTH, BRIEF_LENGTH = 8, 4000, 120
ENCODED = re.compile(r"[A-Za-z0-9+/=]{100,}")


def steer_of(run: Run, conversation: Conversation, is_seen: bool = False) -> Message:
    # A conversation that did not start the job has yet to hear what it was about.
    input = {name: each for name, each in run.input.items() if not (run.subject and name == "instructions")}
    asked = None if run.parent_id else head_and_tail(_json(input), INPUT_LENGTH)
    parts = {
        "input": asked,
        "error": run.error,
        "result": without_files(run.result) if isinstance(run.result, dict) else run.result,
    }
    if run.kind == "agent" and run.parent_id:
        parts["result"] = _with_evidence(run, conversation)
    outcome = _json({name: part for name, part in parts.items() if part})
    if len(outcome) > OUTCOME_LENGTH:
        # Within the job's ending, whose transaction cannot wait for a large workspace to be measured.
        exposure.expose(exposure.mark_of_runs([run]), conversation.workspace)
        outcome = cut_down(Output(outcome), conversation.files, OUTCOME_LENGTH, if_room=False).text
    return Message(
        role=Message.Role.STEER,
        text=render(
            "steer",
            run=run,
            verb=VERBS[run.status],
            outcome=outcome,
            tick=tick_of(run),
            is_late=delay_of(run),
            is_seen=is_seen,
            results=_results_of(run),
        ),
        source_run=run,
        links=addresses_in(run.result) if exposure.is_first_hand(run) else [],
        private=has_private_outcome(run),
        quiet=bool(run.error and run.error["code"] == PARENT_ENDED),
    )


def without_files(result: dict[str, object]) -> dict[str, object]:
    """Leave out a result's HTML or SVG if its `path` names a copy in the workspace."""
    return {
        name: part for name, part in result.items() if not (name in ("html", "svg") and result.get("path"))
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _with_evidence(run: Run, conversation: Conversation) -> dict[str, object]:
    """Return a delegate's result with its last calls, so that its claims can be checked."""
    calls = _calls_of(run)
    whole = (run.result or {}) | {"tool_calls": _record(calls, RESULT_LENGTH)}
    if len(_json([whole, run.error])) < OUTCOME_LENGTH - 100:
        return whole
    exposure.expose(exposure.mark_of_runs([run]), conversation.workspace)
    note = keep_whole("\n\n".join(_record(calls, RESULT_LENGTH)), conversation.files, if_room=False)
    return whole | {"tool_calls": [*_record(calls, BRIEF_LENGTH), f"(Shortened. {note})"]}


def _calls_of(run: Run) -> list[tuple[str, str, str]]:
    arguments: dict[str, str] = {}
    found = []
    said = run.messages.exclude(role=Message.Role.SCRIPT).order_by("position")
    for calls, answers, text in said.values_list("calls", "answers", "text"):
        arguments |= {call["id"]: call["arguments"] for call in calls}
        if answers:
            found.append((answers["tool"], arguments.get(answers["id"], ""), text))
    return found


def _record(calls: list[tuple[str, str, str]], length: int) -> list[str]:
    earlier = [f"({len(calls) - CALLS} earlier calls)"] if len(calls) > CALLS else []
    return earlier + [
        f"{_short(tool, BRIEF_LENGTH)}({_short(given, min(length, 500))}) -> {_short(text, length)}"
        for tool, given, text in calls[-CALLS:]
    ]


def _short(text: str, length: int) -> str:
    return head_and_tail(without_secrets(ENCODED.sub("[data]", text)), length)


def _results_of(run: Run) -> list[str]:
    """The paths of a map's results that no later map writes over."""
    state = getattr(run, "map", None) if run.kind == "map" else None
    if not (state and state.total is not None and (folder := chat_folder(state))):
        return []
    return [folder + name for name in result_names(run)]
