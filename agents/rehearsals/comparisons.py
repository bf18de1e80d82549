"""A rehearsed run beside its past run: their answers, their prices, and which changes they share."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Literal
from uuid import UUID

from django.db.models import F, Sum
from pydantic import Field

from agents.llm.providers.history import arguments_of
from agents.rehearsals.changes import WANTED, Change, Fate, changes_of, last_refusal_of
from agents.runtime.replay import NOT_STORED, calls_of, ids_in_tree
from agents.tools.likeness import Likeness
from agents.tools.previews import Preview
from agents.tools.titles import titled
from jobs.models import Event, Run
from jobs.runs import exposure
from jobs.runs.receipts import Receipt, receipt_of
from jobs.schemas import Schema
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import masked

Verdict = Literal["same", "different", "handed_over", "regressed", "skipped"]

ANSWER_LENGTH = 20_000
ANSWERS = ("output", "text", "brief")  # the first of these that a result has
# A change is paired with the best match that is left: first the equal ones, and then those reworded.
MATCHES: list[Callable[[Change, Change], bool]] = [
    lambda old, new: old.likeness.texts == new.likeness.texts,
    lambda old, new: old.fate != "refused" and new.likeness.is_rewording_of(old.likeness),
    lambda old, new: old.fate == "refused",  # however it is worded
]


class Side(Schema):
    run: UUID
    status: str
    error: str | None
    answer: str
    receipt: Receipt
    steps: int = Field(description="Model calls, with those of its jobs.")
    tokens: int
    cost: float | None


class ComparedCall(Schema):
    tool: str
    arguments: Any
    title: str = ""
    then: Fate | None = Field(default=None, description="What became of it in the past.")
    reason: str = Field(default="", description="That a person gave with their answer.")
    arguments_then: Any = Field(default=None, description="If its free text was worded differently.")


class Calls(Schema):
    same: list[ComparedCall] = []
    missing: list[ComparedCall] = Field(default=[], description="Granted or approved then, and not made now.")
    new: list[ComparedCall] = []
    refused: list[ComparedCall] = Field(default=[], description="Made now, though a person has refused them.")
    dropped: list[ComparedCall] = Field(
        default=[], description="Not made now, and refused, unanswered or failed then."
    )


class Comparison(Schema):
    old: Side
    new: Side
    replayed_reads: int = Field(description="Those that got the stored result. The others were made anew.")
    calls: Calls = Field(description="Those that change something.")
    unstored_reads: list[ComparedCall] = Field(
        description="In a proof, those that the past run did not make."
    )
    handed_over: str | None = Field(description="Why its script stopped, if it did.")
    verdict: Verdict
    held_out: bool = Field(default=False, description="A script's writer was not shown this run.")
    faults: list[str] = Field(default=[], description="Why it does not prove the script.")


class Price(Schema):
    """The averages for one run."""

    old_tokens: int
    new_tokens: int
    old_cost: float | None
    new_cost: float | None
    saving: float | None = Field(description="The share of the cost or, with no prices, of the tokens.")


def compare(parent: Run, old: Run, new: Run) -> Comparison:
    """Within a write, since the parent takes their marks."""
    exposure.expose(exposure.mark_of_runs([old, new]), parent.pk)
    old_tree, new_tree = ids_in_tree(old.pk), ids_in_tree(new.pk)
    is_skipped = new.status == Run.Status.SKIPPED
    calls = Calls() if is_skipped else _compare_changes(changes_of(old_tree), changes_of(new_tree), old.guard)
    replayed = Event.objects.filter(run__in=new_tree, type="tool_result", data__replayed=True)
    recorded = Event.objects.filter(run__in=new_tree, type="tool_call", data__recorded=True)
    reads = set(replayed.values_list("run", "data__key")) - set(recorded.values_list("run", "data__key"))
    stop = new.events.filter(type="script", data__has_key="handed_over").first()
    is_worse = calls.refused or (new.error and not old.error)
    verdict: Verdict = "regressed" if is_worse else "different" if calls.missing or calls.new else "same"
    return Comparison(
        old=_side(old, old_tree),
        new=_side(new, new_tree),
        replayed_reads=len(reads),
        calls=calls,
        unstored_reads=[
            ComparedCall(tool=call["tool"], arguments=masked(arguments_of(call)))
            for call, result in calls_of(new_tree)
            if NOT_STORED in (result.answers or {})
        ],
        handed_over=stop.data["handed_over"] if stop else None,
        verdict="skipped" if is_skipped else verdict,
    )


def _compare_changes(before: list[Change], now: list[Change], guard: UUID) -> Calls:
    calls, (pairs, left) = Calls(), _pair_up(before, now)
    corrected = [(Likeness(each.tool, each.uncorrected), each) for each in before if each.uncorrected]
    for index, new in enumerate(now):
        shown = _shown(new)
        if old := pairs.get(index):
            shown.then, shown.reason = old.fate, old.reason
            shown.arguments_then = None if old.likeness.texts == new.likeness.texts else masked(old.arguments)
            (calls.refused if old.fate == "refused" else calls.same).append(shown)
        elif refusal := last_refusal_of(new, guard):
            shown.then, shown.reason = "refused", refusal.answer
            calls.refused.append(shown)
        else:
            if old := next((each for first, each in corrected if new.likeness.is_rewording_of(first)), None):
                shown.then, shown.reason = "corrected", old.reason
            calls.new.append(shown)
    for old in left:
        shown = _shown(old)
        shown.then, shown.reason = old.fate, old.reason
        (calls.missing if old.fate in WANTED else calls.dropped).append(shown)
    return calls


def _shown(change: Change) -> ComparedCall:
    arguments = masked(change.arguments)
    title = titled(Preview(masked(change.title), ""), change.tool, arguments).title
    return ComparedCall(tool=change.tool, arguments=arguments, title=title)


def _pair_up(before: list[Change], now: list[Change]) -> tuple[dict[int, Change], list[Change]]:
    """Return the past change for each index of `now` that has one, and those that are left."""
    unpaired = defaultdict(list)
    for old in sorted(before, key=lambda each: each.fate not in WANTED):
        unpaired[old.likeness.outline].append(old)
    pairs: dict[int, Change] = {}
    for matches in MATCHES:
        for index, new in enumerate(now):
            alike = [] if index in pairs else unpaired[new.likeness.outline]
            if (at := next((at for at, old in enumerate(alike) if matches(old, new)), None)) is not None:
                pairs[index] = alike.pop(at)
    return pairs, [old for alike in unpaired.values() for old in alike]


def _side(run: Run, tree: list[UUID]) -> Side:
    spent = Run.objects.filter(pk__in=tree).aggregate(
        tokens=Sum(F("input_tokens") + F("output_tokens")), spent=Sum("cost")
    )
    return Side(
        run=run.pk,
        status=run.status,
        error=run.error and run.error["message"],
        answer=head_and_tail(answer_of(run), ANSWER_LENGTH),
        receipt=receipt_of(run),
        steps=Event.objects.filter(run__in=tree, type="model_call").count(),
        tokens=spent["tokens"],
        cost=spent["spent"],
    )


def answer_of(run: Run) -> str:
    fields = run.result if isinstance(run.result, dict) else {}
    answer = next((fields[name] for name in ANSWERS if fields.get(name) is not None), run.result)
    if answer is None:
        return ""
    return answer if isinstance(answer, str) else json.dumps(answer, indent=2, ensure_ascii=False)


def price_of(comparisons: Sequence[Comparison]) -> Price:
    """Where a proof stopped at a hand-over, the agent is taken to cost what it did then."""
    old = [each.old for each in comparisons]
    new = [each.new for each in comparisons] + [
        each.old for each in comparisons if each.verdict == "handed_over"
    ]
    tokens = [sum(side.tokens for side in sides) / len(old) for sides in (old, new)]
    old_cost, new_cost = (_cost(sides, len(old)) for sides in (old, new))
    before, after = (old_cost, new_cost) if old_cost and new_cost is not None else tokens
    return Price(
        old_tokens=round(tokens[0]),
        new_tokens=round(tokens[1]),
        old_cost=old_cost,
        new_cost=new_cost,
        saving=round(1 - after / before, 3) if before else None,
    )


def _cost(sides: list[Side], runs: int) -> float | None:
    if any(side.tokens and side.cost is None for side in sides):
        return None
    return round(sum(side.cost or 0 for side in sides) / runs, 9)
