"""Every limit on spending: the budgets that a run draws on, its task's ceilings, and the operator's."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from django.db.models import QuerySet

from jobs.accounting import allowance, holds
from jobs.accounting.ceilings import UNITS, Ceiling, Limit, any_is_set, ceilings_of, default_ceiling
from jobs.db.guard import locked
from jobs.db.rows import Rows, inserts, new, updates
from jobs.db.statements import Among, prepared
from jobs.models import Budget, Run
from jobs.outcomes import Failed
from jobs.registry import JOBS


def open_budget(run: Run, *, tokens: int | None, cost: float | None, seconds: float | None) -> None:
    """Give the run a budget, which it shares with every run that it causes."""
    for rows in new_budget(run, tokens=tokens, cost=cost, seconds=seconds):
        rows.store()


def new_budget(run: Run, *, tokens: int | None, cost: float | None, seconds: float | None) -> list[Rows]:
    """The writes of `open_budget`, for the caller to commit."""
    limits = {"max_tokens": tokens, "max_cost": cost and Decimal(str(cost)), "max_seconds": seconds}
    run.budgets = list(dict.fromkeys([*run.budgets, str(run.pk)]))
    budget = inserts(Budget, [new(Budget, run_id=run.pk, **limits)], on_conflict=tuple(limits))
    return [budget, updates(Run, {run.pk: {"budgets": run.budgets}})]


def is_surely_unspent(run: Run) -> bool:
    """Whether `spent` would find nothing, as far as is known with no query. The run's task is loaded."""
    has_ceiling = any_is_set(run, bool(run.charged_to and run.charged_to.has_ceiling))
    is_far_off = not default_ceiling() or (not allowance.is_stale() and allowance.is_far_below())
    return not (run.budgets or has_ceiling) and is_far_off


def first_reached(run: Run) -> Limit | None:
    limits = _limits(_budgets(run.budgets).run(), list(ceilings_of(run)))
    return next((limit for limit in limits if limit.is_reached), None) or _default_if_reached(run)


def _default_if_reached(run: Run) -> Limit | None:
    """The default ceiling holds back only work that is known to cost money."""
    if not ((ceiling := default_ceiling()) and run.kind in JOBS):
        return None
    allowance.renew()
    if allowance.is_far_below():
        return None
    limit = ceiling.measured()
    return limit if limit.is_reached and JOBS[run.kind].costs_money(run) else None


def spent(run: Run) -> str | None:
    """Describe the first limit that the run has reached, or return None."""
    return str(limit) if (limit := first_reached(run)) else None


def reserve(run: Run, hold: holds.Hold, spender: str, is_allowed: bool = False) -> str | None:
    """Place the hold, or describe the limit that other calls' holds have filled. Call it within a write.

    A call may start while used plus held is under every limit, so only the last call to start can exceed one.
    `is_allowed` says that the process's allowance covers the call, so the default ceiling needs no check.
    """
    ceilings = list(ceilings_of(run))
    if hold.likely_cost and not is_allowed and (default := default_ceiling()):
        ceilings.append(default)
    with ExitStack() as locks:
        for scope in sorted(
            {str(each.runs) for each in ceilings} | ({hold.pool} if hold.pool_size else set())
        ):
            locks.enter_context(locked(uuid5(NAMESPACE_OID, scope)))
        own = Budget.objects.select_for_update().filter(pk__in=run.budgets).order_by("pk")
        limits = _limits(own, ceilings)
        _require_unspent(limits, spender, has_price=hold.cost is not None)
        if full := next((each for each in limits if _is_full(each, hold)), None):
            return str(full)
        others = Run.objects.filter(status=Run.Status.RUNNING, hold__pool=hold.pool).exclude(pk=run.pk)
        if hold.pool_size and others.count() >= hold.pool_size:
            return f"The limit on {hold.pool} is {hold.pool_size} at once."
        if any(each.is_default and allowance.is_near(each) for each in limits):
            hold = replace(hold, likely_cost=max(hold.likely_cost, hold.cost or Decimal(0)))
        holds.place(run, hold)
        return None


@prepared
def _budgets(ids: Any) -> QuerySet[Budget]:
    return Budget.objects.filter(pk__in=Among(ids)).order_by("pk")


def hold_if_free(run: Run, hold: holds.Hold) -> bool:
    """Place the hold of a run that has no ceilings, if its budgets have room. If False, call `reserve`."""
    limits = _limits(_budgets(run.budgets).run(), [])  # SQLite's transaction locks them
    if any(_is_full(each, hold) or (each.unit == "cost" and hold.cost is None) for each in limits):
        return False
    holds.place(run, hold)
    return True


def _is_full(limit: Limit, hold: holds.Hold) -> bool:
    if limit.is_default:
        return allowance.room_for(hold, limit) <= 0
    return float(limit.used) + float(limit.held) >= limit.most


def _require_unspent(limits: list[Limit], spender: str, has_price: bool) -> None:
    for limit in limits:
        if limit.unit == "cost" and not (has_price or limit.is_default):
            raise Failed("not_configured", f"{limit.name} limits cost, but {spender} has no known price.")
    for limit in limits:
        if limit.is_reached:
            raise Failed("budget", str(limit))


def _limits(budgets: Iterable[Budget], ceilings: list[Ceiling]) -> list[Limit]:
    own = [
        Limit(f"The budget of run {each.pk}", unit, most, getattr(each, unit), getattr(each, f"held_{unit}"))
        for each in budgets
        for unit in UNITS
        if (most := getattr(each, f"max_{unit}")) is not None
    ]
    return own + [ceiling.measured() for ceiling in ceilings]
