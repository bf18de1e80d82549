"""A run's outcome as a short message for people."""

import json
from typing import Any

from django.conf import settings

from jobs.models import Run, Task
from jobs.shortening import head_and_tail

LENGTH = 8_000
READABLE_FIELDS = ("text", "brief", "stdout")


def notice(type: str, task: Task, run: Run, question: dict[str, Any] | None) -> tuple[str, str]:
    """Its title and its body."""
    parts = [run.error["message"] if run.error else "", _readable(run.result)]
    body = head_and_tail("\n\n".join(filter(None, parts)), LENGTH)
    link = f"{settings.PUBLIC_URL}/admin/jobs/run/{run.pk}/change/"
    if question:
        lines = [question["text"], *(f"- {option}" for option in question["options"])]
        return f"{task} has a question", "\n".join(
            [*lines, "", f"{settings.API_URL}questions/{question['id']}/answer/"]
        )
    if type == "task.at_ceiling":
        return f"{task} is skipped until its ceiling allows it again", f"{body}\n\n{link}"
    if type == "task.paused":
        return f"{task} is paused after {task.pause_after} failures in a row", f"{body}\n\n{link}"
    return task.name if type == "run.succeeded" else f"{task}: {run.status}", f"{body}\n\n{link}".strip()


def _readable(result: dict[str, object] | None) -> str:
    if not result:
        return ""
    text = next((result[name] for name in READABLE_FIELDS if name in result), None)
    return text.strip() if isinstance(text, str) else json.dumps(result, ensure_ascii=False)
