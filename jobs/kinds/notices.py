"""A run's outcome as a message for people."""

import json
from typing import Any

from jobs.conf import conf
from jobs.models import Run, Task
from jobs.text.excerpts import head_and_tail

READABLE_FIELDS = ("text", "brief", "stdout")
CUT_SHORT = "This result was cut short by a limit on steps or on output, so it may be incomplete."
TOO_LONG = "This is too long to send, so its middle is left out. The whole of it is at:"


def notice(type: str, task: Task, run: Run, question: dict[str, Any] | None, length: int) -> tuple[str, str]:
    """Return a notification's title and body. The body has at most `length` characters of the outcome."""
    if question:
        lines = [question["text"], *(f"- {option}" for option in question["options"])]
        return f"{task} has a question", "\n".join(
            [*lines, "", f"{conf.api_url}questions/{question['id']}/answer/"]
        )
    body = _body(run, length)
    if type == "task.at_ceiling":
        return f"{task} is skipped until its ceiling allows it again", body
    if type == "task.paused":
        return f"{task} is paused after {task.pause_after} failures in a row", body
    return task.name if type == "run.succeeded" else f"{task}: {run.status}", body


def _body(run: Run, length: int) -> str:
    warning = CUT_SHORT if run.result and run.result.get("cut_short") else ""
    text = "\n\n".join(filter(None, [run.error["message"] if run.error else "", _readable(run.result)]))
    link = f"{conf.public_url}/admin/jobs/run/{run.pk}/change/"
    ending = f"{TOO_LONG}\n{link}" if len(text) > length else link
    return "\n\n".join(filter(None, [warning, head_and_tail(text, length), ending]))


def _readable(result: dict[str, object] | None) -> str:
    if not result:
        return ""
    text = next((result[name] for name in READABLE_FIELDS if name in result), None)
    return text.strip() if isinstance(text, str) else json.dumps(result, ensure_ascii=False)
