"""A short account of a run's tool calls, by which its parent can judge its answer."""

import re

from django.utils.text import Truncator

from jobs.masking import masked
from jobs.models import Run

CALLS, LENGTH = 12, 120
ENCODED = re.compile(r"[A-Za-z0-9+/=]{100,}")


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
