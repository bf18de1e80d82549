"""Every limit on spending: the budgets that a run draws on, its task's ceilings, and the operator's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any, Literal
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db.models import F, Q, Sum
from django.utils import timezone

from jobs import rows
from jobs.models import Budget, Run, Task
from jobs.outcomes import Failed

Unit = Literal["tokens", "cost", "seconds"]
Amount = float | Decimal

FORMATS = {"tokens": "{:,.0f} tokens", "cost": "${:.4f}", "seconds": "{:,.1f} s"}


@dataclass(frozen=True)
class Limit:
    name: str
    unit: Unit
    most: Amount
    used: Callable[[], Amount]
    since: datetime | None = None  # the start of a ceiling's period


def open_budget(run: Run, *, tokens: int | None, cost: float | None, seconds: float | None) -> None:
    """From now on the run draws on this too, and so does all that it causes."""
    limits = {"max_tokens": tokens, "max_cost": cost and Decimal(str(cost)), "max_seconds": seconds}
    if not rows.change(Budget, {"run_id": run.pk}, **limits):
        rows.insert(Budget(run_id=run.pk, **limits))
    run.budgets = list(dict.fromkeys([*run.budgets, str(run.pk)]))
    run.update(budgets=run.budgets)


def spent(run: Run) -> str | None:
    """Which of the run's limits has been reached, in words."""
    return _first_reached(list(_limits(run)))


def first_reached(run: Run) -> Limit | None:
    return next((limit for limit in _limits(run) if limit.used() >= limit.most), None)


def require_unspent(run: Run, spender: str, has_price: bool) -> None:
    limits = list(_limits(run))
    for limit in limits:
        if limit.unit == "cost" and not has_price:
            raise Failed("not_configured", f"{limit.name} limits cost, but {spender} has no known price.")
    if reason := _first_reached(limits):
        raise Failed("budget", reason)


def _first_reached(limits: list[Limit]) -> str | None:
    for limit in limits:
        if (used := limit.used()) >= limit.most:
            show = FORMATS[limit.unit].format
            return f"{limit.name} is {show(limit.most)}, and {show(used)} have been used."
    return None


def _limits(run: Run) -> Iterator[Limit]:
    units: tuple[Unit, ...] = ("tokens", "cost", "seconds")
    for budget in rows.find(Budget, run_id=tuple(run.budgets)):
        for unit in units:
            if (most := getattr(budget, f"max_{unit}")) is not None:
                yield Limit(f"The budget of run {budget.pk}", unit, most, partial(getattr, budget, unit))
    if run.charged_to_id and (task := rows.first(Task, id=run.charged_to_id)):
        today = _midnight(task.timezone)
        yield from _ceiling("The task's daily", "cost", task.daily_cost_limit, today, charged_to=task)
        yield from _ceiling(
            "The task's monthly", "cost", task.monthly_cost_limit, today.replace(day=1), charged_to=task
        )
    for unit in units if any([*settings.USER_DAILY_LIMITS.values(), *settings.DAILY_LIMITS.values()]) else ():
        most = settings.USER_DAILY_LIMITS.get(unit)
        yield from _ceiling("Each user's daily", unit, most, _midnight("UTC"), principal=run.principal_id)
        most = settings.DAILY_LIMITS.get(unit)
        yield from _ceiling("The installation's daily", unit, most, _midnight("UTC"))


def _ceiling(whose: str, unit: Unit, most: Amount | None, since: datetime, **runs: Any) -> Iterator[Limit]:
    def used() -> Amount:
        counted = Run.objects.filter(Q(finished_at=None) | Q(finished_at__gte=since), **runs)
        amount = F("cost") if unit == "cost" else F("input_tokens") + F("output_tokens")
        return counted.aggregate(total=Sum(amount))["total"] or 0

    if most is not None:
        yield Limit(f"{whose} ceiling", unit, most, used, since)


def _midnight(zone: str) -> datetime:
    return timezone.now().astimezone(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
