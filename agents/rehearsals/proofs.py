"""What a script must do on a task's past runs to count as proved."""

import json
from collections.abc import Sequence
from typing import Any

from agents.rehearsals.comparisons import ComparedCall, Comparison, compare, price_of
from agents.rehearsals.job import state_before, task_of
from agents.tools.likeness import Likeness, shares_words
from jobs.models import Run

ON_PURPOSE = "It handed over:"  # how the reason begins, unless the script has raised
CALLS_NAMED = 5  # of each kind of mismatch, for one run
CALL_LENGTH = 400


def prove(parent: Run, old: Run, new: Run, held_out: bool) -> Comparison:
    """Within a write: compare them, and note the script's faults in that run."""
    found = compare(parent, old, new)
    found.held_out = held_out
    if found.verdict == "skipped":
        found.faults = [f"It was skipped: {found.new.error}"]
        return found
    calls, stop = found.calls, found.handed_over
    faults = [
        *_about("It made a read that the run did not, and only those can be proved", found.unstored_reads),
        *_about("It made a call that a person refused", calls.refused),
        *_about("It made a call that the run did not", calls.new),
    ]
    if stop and not stop.startswith(ON_PURPOSE):
        faults.append(f"It raised: {stop[:CALL_LENGTH]}")
    elif new.error and not stop:
        faults.append(f"It failed: {new.error['message'][:CALL_LENGTH]}")
    elif not stop:
        faults += _about("It left out", calls.missing) + _faults_in_ending(parent, old, new, found)
    is_worse = calls.refused or (new.error and not (stop or "").startswith(ON_PURPOSE))
    found.verdict = "regressed" if is_worse else "different" if faults else "handed_over" if stop else "same"
    found.faults = faults
    return found


def _about(fault: str, calls: Sequence[ComparedCall]) -> list[str]:
    named = [
        f"{fault}: {each.tool} {_short(each.arguments)}"
        + (f" They said: {each.reason}" if each.reason else "")
        for each in calls[:CALLS_NAMED]
    ]
    return named + ([f"And {len(calls) - CALLS_NAMED} more like that."] if calls[CALLS_NAMED:] else [])


def _short(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:CALL_LENGTH]


def _faults_in_ending(parent: Run, old: Run, new: Run, found: Comparison) -> list[str]:
    """What a run leaves behind besides its changes: the state, whether anyone is told, and its output."""
    faults = []
    state = state_before(old, task_of(parent)) if old.new_state is None else old.new_state
    if state is not None and not _agree(state, new.new_state):
        faults.append(f"It left the state {_short(new.new_state)}, and the run left {_short(state)}.")
    if old.silent != new.silent:
        faults.append(f"The run {'called' if old.silent else 'did not call'} nothing_to_report().")
    before, after = old.result or {}, new.result or {}
    if old.input.get("output_schema") and not _agree(before.get("output"), after.get("output")):
        faults.append(f"Its output is {_short(after.get('output'))}, and was {_short(before.get('output'))}.")
    if found.old.answer.strip() and not (found.new.answer.strip() or new.silent):
        faults.append("It gave no answer.")
    used, uses = (
        {each["tool"] for each in result.get("tool_calls", []) if each["ok"]} for result in (before, after)
    )
    if "await_proposals" in used - uses:
        faults.append("The run called await_proposals(), to go on afterwards.")
    if (writers := {"write_file", "edit_file", "chart"}) & used and not writers & uses:
        faults.append("The run wrote files, and it wrote none.")
    return faults


def _agree(one: Any, other: Any) -> bool:
    return Likeness("", {"value": one}).is_rewording_of(Likeness("", {"value": other}))


def faults_overall(comparisons: Sequence[Comparison]) -> list[str]:
    """Of a script with no fault in any one run. These say nothing of what the held-out runs hold."""
    finished = [each for each in comparisons if each.verdict == "same"]
    unseen = [each for each in finished if each.held_out]
    if 2 * len(finished) <= len(comparisons) or not unseen:
        return [
            "It hands over too often. It must finish most runs by itself, among them one that is not shown."
        ]
    if any(map(_had_changes, comparisons)):
        needed = unseen if any(_had_changes(each) for each in comparisons if each.held_out) else finished
        if not any(each.calls.same for each in needed):
            return ["It must make the changes itself, also in a run that is not shown."]
    elif fault := _fault_in_answers(finished):
        return [fault]
    price = price_of(comparisons)
    if price.saving is not None and price.saving <= 0:
        return [
            f"It saves nothing: {price.new_tokens:,} tokens a run, against {price.old_tokens:,}. Ask less."
        ]
    return []


def _had_changes(comparison: Comparison) -> bool:
    calls = comparison.calls
    return bool(calls.same or calls.missing or any(each.then == "unanswered" for each in calls.dropped))


def _fault_in_answers(finished: Sequence[Comparison]) -> str:
    """For a task that changes nothing, whose answer is all its work."""
    if any(_has_read(each.old.receipt.done) and not _has_read(each.new.receipt.done) for each in finished):
        return "It reads nothing, where the runs did."
    told = [
        each
        for each in finished
        if not any(line.tool == "nothing_to_report" for line in each.old.receipt.done)
    ]
    if len({each.new.answer for each in told}) == 1 < len({each.old.answer for each in told}):
        return "It gives the same answer every time, and the runs did not."
    if not all(shares_words(each.old.answer, each.new.answer) for each in told):
        return "Its answers have too little in common with those of the runs."
    return ""


def _has_read(done: Sequence[Any]) -> bool:
    return any(line.effect == "read" for line in done)
