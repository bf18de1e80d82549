"""Every limit on spending: the budgets that a run draws on, its task's ceilings, and the operator's."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal
from uuid import NAMESPACE_OID, uuid5
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone

from jobs import holds, rows
from jobs.guard import locked
from jobs.models import Budget, Run, Task
from jobs.outcomes import Failed

Unit = Literal["tokens", "cost", "seconds"]
Amount = float | Decimal
UNITS: tuple[Unit, ...] = ("tokens", "cost", "seconds")
FORMATS = {"tokens": "{:,.0f} tokens", "cost": "${:.4f}", "seconds": "{:,.1f} s"}


@dataclass(frozen=True)
class Limit:
    name: str
    unit: Unit
    most: Amount
    used: Amount
    held: Amount  # by calls that are in flight
    since: datetime | None = None  # the start of a ceiling's period

    def __str__(self) -> str:
        show = FORMATS[self.unit].format
        return f"{self.name} is {show(self.most)}, and {show(self.used)} have been used."


@dataclass(frozen=True)
class Ceiling:
    name: str
    unit: Unit
    most: Amount
    since: datetime
    runs: dict[str, Any]  # a filter for those that count towards it

    def measured(self) -> Limit:
        """Holds are read first, so a call that ends meanwhile is counted twice rather than not at all."""
        calling = Run.objects.filter(status=Run.Status.RUNNING, hold__isnull=False, **self.runs)
        held = sum(Decimal(hold[self.unit]) for hold in calling.values_list("hold", flat=True) if hold)
        counted = Run.objects.filter(Q(finished_at=None) | Q(finished_at__gte=self.since), **self.runs)
        amount = F("cost") if self.unit == "cost" else F("input_tokens") + F("output_tokens")
        used = counted.aggregate(total=Sum(amount))["total"] or 0
        return Limit(f"{self.name} ceiling", self.unit, self.most, used, held, self.since)


def open_budget(run: Run, *, tokens: int | None, cost: float | None, seconds: float | None) -> None:
    """From now on the run draws on this too, and so does all that it causes."""
    limits = {"max_tokens": tokens, "max_cost": cost and Decimal(str(cost)), "max_seconds": seconds}
    if not rows.change(Budget, {"run_id": run.pk}, **limits):
        rows.insert(Budget(run_id=run.pk, **limits))
    run.budgets = list(dict.fromkeys([*run.budgets, str(run.pk)]))
    run.update(budgets=run.budgets)


def first_reached(run: Run) -> Limit | None:
    limits = _limits(Budget.objects.filter(pk__in=run.budgets), list(_ceilings(run)))
    return next((limit for limit in limits if limit.used >= limit.most), None)


def spent(run: Run) -> str | None:
    """Which of the run's limits has been reached, in words."""
    return str(limit) if (limit := first_reached(run)) else None


def reserve(run: Run, hold: holds.Hold, spender: str) -> Limit | None:
    """Within a write: place the hold, or return the limit at which it must wait for other calls to end.

    A call may start while what is used and held is under every limit, so only the last to start can pass one.
    """
    ceilings = list(_ceilings(run))
    with ExitStack() as locks:
        for scope in sorted({str(ceiling.runs) for ceiling in ceilings}):
            locks.enter_context(locked(uuid5(NAMESPACE_OID, scope)))
        limits = _limits(Budget.objects.select_for_update().filter(pk__in=run.budgets), ceilings)
        _require_unspent(limits, spender, has_price=hold.cost is not None)
        if full := next((each for each in limits if float(each.used) + float(each.held) >= each.most), None):
            return full
        holds.place(run, hold)
        return None


def _require_unspent(limits: list[Limit], spender: str, has_price: bool) -> None:
    for limit in limits:
        if limit.unit == "cost" and not has_price:
            raise Failed("not_configured", f"{limit.name} limits cost, but {spender} has no known price.")
    for limit in limits:
        if limit.used >= limit.most:
            raise Failed("budget", str(limit))


def _limits(budgets: QuerySet[Budget], ceilings: list[Ceiling]) -> list[Limit]:
    own = [
        Limit(f"The budget of run {each.pk}", unit, most, getattr(each, unit), getattr(each, f"held_{unit}"))
        for each in budgets.order_by("pk")
        for unit in UNITS
        if (most := getattr(each, f"max_{unit}")) is not None
    ]
    return own + [ceiling.measured() for ceiling in ceilings]


def _ceilings(run: Run) -> Iterator[Ceiling]:
    if run.charged_to_id and (task := rows.first(Task, id=run.charged_to_id)):
        today, own = _midnight(task.timezone), {"charged_to": task.pk}
        if task.daily_cost_limit is not None:
            yield Ceiling("The task's daily", "cost", task.daily_cost_limit, today, own)
        if task.monthly_cost_limit is not None:
            yield Ceiling("The task's monthly", "cost", task.monthly_cost_limit, today.replace(day=1), own)
    for unit in UNITS:
        if most := settings.USER_DAILY_LIMITS.get(unit):
            yield Ceiling("Each user's daily", unit, most, _midnight("UTC"), {"principal": run.principal_id})
        if most := settings.DAILY_LIMITS.get(unit):
            yield Ceiling("The installation's daily", unit, most, _midnight("UTC"), {})


def _midnight(zone: str) -> datetime:
    return timezone.now().astimezone(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
