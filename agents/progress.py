"""Noticing a model that goes round in circles. Worked out from the messages, so it survives a takeover."""

import json
from collections import Counter
from collections.abc import Sequence

from agents.models import Message
from agents.providers.history import arguments_of
from jobs.outcomes import Failed

REPEATS, FRUITLESS_STEPS = 3, 4

ONLY_LOOKED = "only_looked"  # a fact of a result that may differ each time although nothing was done

Outcome = tuple[str, str, object, bool]  # tool, arguments, result, ok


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
    acts = 0
    for message in messages:
        if message.calls:
            steps.append(set())
            arguments = {call["id"]: json.dumps(arguments_of(call), sort_keys=True) for call in message.calls}
        elif not message.answers:
            steps = []
        elif steps and message.answers.get(ONLY_LOOKED):  # all looks between two acts are the same look
            steps[-1].add((message.answers["tool"], "", acts, True))
        elif steps:
            call, shown = message.answers, (message.text, *(image["data"] for image in message.images))
            steps[-1].add((call["tool"], arguments[call["id"]], shown, call["ok"]))
            acts += call["ok"]
    return steps
