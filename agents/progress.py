"""Noticing a model that goes round in circles. Worked out from the messages, so it survives a takeover."""

import json
from collections import Counter
from collections.abc import Sequence

from agents.models import Message
from agents.providers.history import arguments_of
from jobs.outcomes import Failed

REPEATS, FRUITLESS_STEPS = 3, 4

Outcome = tuple[str, str, str, bool]  # tool, arguments, result, ok


def warning(messages: Sequence[Message]) -> str:
    """What to warn the model of, if anything. One step past a warning, the run fails."""
    seen: Counter[Outcome] = Counter()
    repeats = fruitless = 0
    for step in _steps(messages):
        fruitless = 0 if any(outcome[3] and outcome not in seen for outcome in step) else fruitless + 1
        seen.update(step)
        repeats = max((seen[outcome] for outcome in step), default=0)
    excess, words = max(
        (repeats - REPEATS, f"The same call has given the same result {repeats} times."),
        (fruitless - FRUITLESS_STEPS, f"For {fruitless} steps no call has given a new, successful result."),
    )
    if excess > 0:
        raise Failed("stuck", words)
    return words if excess == 0 else ""


def _steps(messages: Sequence[Message]) -> list[set[Outcome]]:
    """Since a person or a job last spoke, which is news in itself."""
    steps: list[set[Outcome]] = []
    arguments: dict[str, str] = {}
    for message in messages:
        if message.calls:
            steps.append(set())
            arguments = {call["id"]: json.dumps(arguments_of(call), sort_keys=True) for call in message.calls}
        elif not message.answers:
            steps = []
        elif steps:
            call = message.answers
            steps[-1].add((call["tool"], arguments[call["id"]], message.text, call["ok"]))
    return steps
