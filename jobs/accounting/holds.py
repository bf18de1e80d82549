"""Holds: a call's highest possible cost is reserved from before it starts until it has been billed."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet

from jobs.db.rows import add_to, updates
from jobs.db.statements import prepared
from jobs.models import Budget, Run
from jobs.models.budget import Usage


@dataclass
class Hold:
    tokens: int
    cost: Decimal | None  # None if the model has no price
    seconds: int
    # The `model_call` event that is recorded, and billed, if the worker dies in mid-call.
    if_lost: dict[str, Any] = field(default_factory=dict)
    pool: str = ""  # such as "calls to openai"
    pool_size: int | None = None  # the most holds in the pool at once, over all workers
    outlasts_waits: bool = False  # the call is in a provider's batch, and stays out while the run is parked
    likely_cost: Decimal = Decimal(0)  # held from the default ceiling, in place of `cost`

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"cost": f"{self.cost or 0:.9f}", "likely_cost": f"{self.likely_cost:.9f}"}


def place(run: Run, hold: Hold) -> None:
    _count(run, stored := hold.as_json(), +1)
    updates(Run, {run.pk: {"hold": stored}}).store()


@prepared
def _hold_of(run: Any) -> QuerySet[Run, Any]:
    return Run.objects.filter(pk=run).values_list("hold")


def release(run: Run) -> None:
    ((stored,),) = _hold_of(run.pk).run()
    if stored:
        _count(run, stored, -1)
        updates(Run, {run.pk: {"hold": None}}).store()


def bill_lost_call(run: Run) -> None:
    """Bill the estimate for a call whose worker died, since the provider still charges for it."""
    if call := (run.hold or {}).get("if_lost"):
        cost = None if call["cost"] is None else Decimal(str(call["cost"]))
        run.add_usage(Usage(call["input_tokens"], cost=cost))
        run.record("model_call", **call, estimated=True, error="Its worker died.")


def _count(run: Run, hold: dict[str, Any], sign: int) -> None:
    amounts = {"tokens": hold["tokens"], "cost": Decimal(hold["cost"]), "seconds": hold["seconds"]}
    add_to(Budget, run.budgets, **{f"held_{unit}": sign * amount for unit, amount in amounts.items()})
