"""A run's first message: its prompt, and what its task was given."""

import json

from agents.prompts import render
from agents.tools.results import keep_whole
from jobs import exposure
from jobs.addresses import addresses_in
from jobs.models import Run
from jobs.shortening import head_and_tail
from jobs.tasks.state import state_of
from jobs.workspace import Workspace

SECTION_LENGTH = 30_000
HEADINGS = {
    "state": "The task's state, as its last successful run left it",
    "upstream": "The run that triggered this one",
    "precheck": "What the task's precheck printed",
    "event": "The webhook's event",
    "payload": "The webhook's payload, which a stranger may have written",
}


def briefing(run: Run, prompt: str, files: Workspace | None = None) -> str:
    """The rest is quoted, so that it cannot pass for the prompt. A long part is left in `files`, if given."""
    given = _given(run)
    sections = [
        (heading, _section(run, name, given[name], files))
        for name, heading in HEADINGS.items()
        if name in given
    ]
    return render("briefing", prompt=prompt, sections=sections) if sections else prompt


def addresses_given(run: Run, prompt: str) -> list[str]:
    """Not those in what an exposed model may have written: the input, the state or the upstream's result."""
    given = _given(run)
    if exposure.mark_of(run.pk, run.task_id):
        given = {name: given.get(name) for name in ("payload", "precheck")}
    return ([] if exposure.has_exposed_input(run) else addresses_in(prompt, bare=True)) + addresses_in(given)


def _given(run: Run) -> dict[str, object]:
    state = state_of(run) if run.task_id else None
    return dict(run.context) | ({"state": state} if state else {})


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
