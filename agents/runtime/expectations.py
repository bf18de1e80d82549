"""Expectations: the calls that a run's receipt must show before it may succeed."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from agents.conversations.stops import turns_of
from agents.tools.mcp import name_of
from jobs.models import Run
from jobs.runs.receipts import receipts_of
from jobs.schemas import Schema, Text


class Expectation(Schema):
    tool: Text
    at_least: int = Field(default=1, ge=1, le=100_000, strict=True, description="Calls that succeeded.")


def shortfall(run: Run, expected: Sequence[Expectation]) -> str:
    """Say what the receipt lacks, or return "". A Retry that carried on has what was done before it too."""
    runs = list(Run.objects.filter(pk__in=turns_of(run)))
    if any(each.silent for each in runs if each == run):
        return ""
    done, proposed = Counter[str](), Counter[str]()
    for receipt in receipts_of(runs).values():
        for line in [*receipt.done, *receipt.would_run]:
            done[line.tool] += line.count
        for line in [*receipt.proposed, *receipt.would_do]:
            proposed[line.tool] += line.count
        proposed.subtract({line.tool: line.count for line in receipt.would_run})
    return " ".join(
        f"{name} had to succeed at least {each.at_least} time(s), and did {done[name]} time(s)."
        + (f" {proposed[name]} call(s) could only be proposed." if proposed[name] else "")
        for each in expected
        if done[name := name_of(each.tool)] < each.at_least
    )
