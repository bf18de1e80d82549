"""The past runs from which a script is compiled: choosing them, and showing some to its writer in brief."""

import json
import math
import re
from typing import Any
from uuid import UUID

from django.db.models import Q

from agents.llm.providers.history import arguments_of
from agents.rehearsals.changes import EFFECTS, Change, changes_of
from agents.rehearsals.comparisons import answer_of
from agents.rehearsals.job import real_runs, state_before
from agents.runtime.replay import calls_of, ids_in_tree, make_whole
from agents.scripts.interpreter import Raise
from agents.scripts.names import GIVEN
from agents.scripts.values import value_of
from agents.tools.likeness import Likeness
from agents.tools.results import quoted
from agents.tools.script_calls import RUN_SCRIPT
from agents.tools.toolbox import FINDER
from jobs.models import Event, Run, Task
from jobs.models.run import RunQuerySet, StartedBy
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import masked

FEWEST = 3  # two to write from, and one to hold out
LOOKED_THROUGH = 200
SHOWN = 4
RUN_LENGTH, TEXT_LENGTH, ANSWER_LENGTH = 8000, 200, 600
FIRST_ENTRIES, MOST_ENTRIES = 3, 10  # of a list
BOOKKEEPING = (FINDER, RUN_SCRIPT, "update_todos", "keep_notes")  # a model's, of which a script needs none
TOKEN = re.compile(r"\w+")


def evidence(task: Task) -> RunQuerySet:
    """The runs that have done all of what the task's present prompt asks, newest first."""
    prompt = task.input.get("prompt")
    revisions = list(task.revisions().filter(value__input__prompt=prompt).values_list("revision", flat=True))
    runs = real_runs(task).filter(status=Run.Status.SUCCEEDED).exclude(started_by=StartedBy.RETRY)
    return runs.filter(Q(task_revision__in=revisions) | Q(input__prompt=prompt))


def choose(task: Task, count: int) -> tuple[list[UUID], list[UUID]]:
    """Return the runs to prove on, newest first, and those of them to hold out.

    A task may act once a month, and its quiet runs alone would prove a script that never does.
    """
    found = list(evidence(task).values_list("pk", "input__prompt")[:LOOKED_THROUGH])
    usual = [pk for pk, prompt in found if prompt == task.input.get("prompt")]
    latest = usual if len(usual) >= FEWEST else [pk for pk, _ in found]  # which were given other prompts
    changing = Event.objects.filter(run__in=latest, type="tool_call").values_list("run", "data__effect")
    acted = {run for run, effect in changing if effect in EFFECTS}
    busy, quiet = [pk for pk in latest if pk in acted], [pk for pk in latest if pk not in acted]
    quiet = quiet[: max(count // 3, count - len(busy))]
    busy = busy[: count - len(quiet)]
    # The newest, since a later run's state may tell of them.
    held_out = [pk for kind in (busy, quiet) if len(kind) > 1 for pk in kind[: math.ceil(len(kind) / 3)]]
    return [pk for pk in latest if pk in {*busy, *quiet}], held_out


def shown(task: Task, runs: list[UUID]) -> str:
    """A run has its number in `runs`. Those that teach most come first: with refusals, and with changes."""
    found = [
        (run, changes_of(ids_in_tree(run.pk))) for run in task.runs.filter(pk__in=runs).order_by("created_at")
    ]
    found.sort(key=lambda each: (-len({change.fate for change in each[1]} - {"granted"}), -len(each[1])))
    chosen = found if len(found) <= SHOWN else [*found[: SHOWN - 1], found[-1]]
    return quoted(
        "\n\n".join(f"Run {runs.index(run.pk) + 1}, {_account(task, run, its)}" for run, its in chosen)
    )


def _account(task: Task, run: Run, changes: list[Change]) -> str:
    named = set(TOKEN.findall(" ".join(each.likeness.outline for each in changes)))
    given = {name: run.context.get(name) for name in GIVEN} | {"state": state_before(run, task)}
    lines = [f"at {run.started_at:%Y-%m-%dT%H:%M:%S%z}"]
    if run.input["prompt"] != task.input.get("prompt"):
        lines.append(f"Its own prompt: {_json(run.input['prompt'][:ANSWER_LENGTH])}")
    lines += [f"{name} = {_json(_abridged(each, named))}" for name, each in given.items() if each]
    waiting = list(changes)
    for call, result in calls_of(ids_in_tree(run.pk)):
        if call["tool"] in BOOKKEEPING:
            continue
        make_whole(result)
        arguments, value = arguments_of(call), value_of(result)
        outcome = (
            f"raised {value.message[:TEXT_LENGTH]}"
            if isinstance(value, Raise)
            else _json(_abridged(value, named))
        )
        written = _json(masked(arguments))
        if waiting and Likeness(call["tool"], arguments).outline == _as_written(waiting[0]).outline:
            outcome = _fate_of(waiting.pop(0), outcome)
        lines.append(f"{call['tool']} {head_and_tail(written, 3 * ANSWER_LENGTH)} -> {outcome}")
    answer = _json(head_and_tail(answer_of(run), ANSWER_LENGTH))
    return head_and_tail("\n".join([*lines, f"Answer: {answer}"]), RUN_LENGTH)


def _as_written(change: Change) -> Likeness:
    return Likeness(change.tool, change.uncorrected or change.arguments)


def _fate_of(change: Change, result: str) -> str:
    said = f", saying {_json(change.reason)}" if change.reason else ""
    return {
        "approved": "proposed, and approved",
        "unanswered": "proposed, and not answered",
        "refused": f"REFUSED by the owner{said}",
        "corrected": f"CORRECTED by the owner to {_json(masked(change.arguments))}{said}",
    }.get(change.fate, result)


def _abridged(value: Any, named: set[str], depth: int = 0) -> Any:
    """A long list keeps its first entries, and those that the run's changes name."""
    if isinstance(value, str):
        length = TEXT_LENGTH if depth else 10 * TEXT_LENGTH
        return value if len(value) <= length else f"{value[:length]}…"
    if depth > 8:
        return "…"
    if isinstance(value, dict):
        return {name: _abridged(each, named, depth + 1) for name, each in value.items()}
    if not isinstance(value, list):
        return value
    kept = [each for at, each in enumerate(value) if at < FIRST_ENTRIES or _is_named(each, named)][
        :MOST_ENTRIES
    ]
    rest = [f"… {len(value) - len(kept)} more"] if len(kept) < len(value) else []
    return [_abridged(each, named, depth + 1) for each in kept] + rest


def _is_named(entry: object, named: set[str]) -> bool:
    """By something that looks like an id."""
    fields = entry.values() if isinstance(entry, dict) else [entry]
    ids = (str(each) for each in fields if isinstance(each, str | int) and not isinstance(each, bool))
    return any(len(each) < 100 and re.search(r"\d", each) and {*TOKEN.findall(each)} <= named for each in ids)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
