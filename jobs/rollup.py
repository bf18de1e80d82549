"""Adding ended runs to the daily totals, each once."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import F

from jobs.guard import locked
from jobs.models import DailyRuns, DailyUsage, Event, Run

GUARD = UUID(int=1)
BATCH = 200
TOKENS = ("input_tokens", "output_tokens", "cached_tokens")


def roll_up(batches: int = 5) -> None:
    """Whoever shows the totals calls this first, so that they are fresh."""
    due = Run.objects.filter(rolled_up=False, finished_at__isnull=False).order_by("finished_at")
    for _ in range(batches):
        if not due.exists():
            return
        with locked(GUARD):
            fields = ("pk", "kind", "status", "finished_at", "principal_id", "charged_to__name")
            runs = {run["pk"]: run for run in due.values(*fields)[:BATCH]}
            _add(DailyRuns, ("kind", "status"), _endings(runs))
            _add(DailyUsage, ("model",), _calls(runs))
            Run.objects.filter(pk__in=runs).update(rolled_up=True)


Line = tuple[tuple[Any, ...], Mapping[str, Any]]  # the key of a total, and what to add to it


def _endings(runs: Mapping[UUID, Any]) -> Iterator[Line]:
    for run in runs.values():
        yield (run["finished_at"].date(), *_payer(run), run["kind"], run["status"]), {"count": 1}


def _calls(runs: Mapping[UUID, Any]) -> Iterator[Line]:
    for run_id, at, call in Event.objects.filter(run__in=runs, type="model_call").values_list(
        "run", "at", "data"
    ):
        amounts = {name: call.get(name) or 0 for name in TOKENS}
        price = {"unpriced_calls": 1} if call.get("cost") is None else {"cost": Decimal(str(call["cost"]))}
        yield (
            (at.date(), *_payer(runs[run_id]), (call.get("model") or "")[:400]),
            {"calls": 1, **amounts, **price},
        )


def _payer(run: Mapping[str, Any]) -> tuple[int, str]:
    return run["principal_id"], run["charged_to__name"] or ""


def _add(model: type[DailyRuns | DailyUsage], by: tuple[str, ...], lines: Iterator[Line]) -> None:
    totals: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for key, amounts in lines:
        totals[key].update(amounts)
    for key, total in totals.items():
        row = dict(zip(("day", "principal_id", "task", *by), key, strict=True))
        if not model.objects.filter(**row).update(**{name: F(name) + each for name, each in total.items()}):
            model.objects.create(**row, **total)
