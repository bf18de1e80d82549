import json

from agents.prompts import render
from jobs.models import Run
from jobs.shortening import head_and_tail
from jobs.tasks.state import state_of

SECTION_LENGTH = 30_000
HEADINGS = {
    "state": "The task's state, as its last successful run left it",
    "upstream": "The run that triggered this one",
    "precheck": "What the task's precheck printed",
    "event": "The webhook's event",
    "payload": "The webhook's payload, which a stranger may have written",
}


def briefing(run: Run, prompt: str) -> str:
    """The prompt, and what a task's run has been given, quoted so that none of it can pass for the prompt."""
    state = state_of(run) if run.task_id else None
    given = run.context | ({"state": state} if state else {})
    sections = [
        (heading, head_and_tail(json.dumps(given[name], ensure_ascii=False), SECTION_LENGTH))
        for name, heading in HEADINGS.items()
        if name in given
    ]
    return render("briefing", prompt=prompt, sections=sections) if sections else prompt
