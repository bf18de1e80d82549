"""Limits on what a task, a subject, a user or the installation spends in a day or a month."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal
from zoneinfo import ZoneInfo

from django.db.models import BigIntegerField, Case, DecimalField, F, Func, Q, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils import timezone

from jobs.conf import conf
from jobs.models import Run, Spending, SubjectCeiling, Task
from jobs.text.money import in_dollars

Unit = Literal["tokens", "cost", "seconds"]
Amount = float | Decimal
UNITS: tuple[Unit, ...] = ("tokens", "cost", "seconds")
FORMATS: dict[Unit, Any] = {
    "tokens": "{:,.0f} tokens".format,
    "cost": in_dollars,
    "seconds": "{:,.1f} s".format,
}
NUMBERS: dict[str, Any] = {"tokens": BigIntegerField(), "cost": DecimalField(max_digits=18, decimal_places=9)}
DEFAULT_DAILY_COST = 25  # US dollars


@dataclass(frozen=True)
class Limit:
    name: str
    unit: Unit
    most: Amount
    used: Amount
    held: Amount  # by calls that are in flight
    since: datetime | None = None  # the start of a ceiling's period
    is_default: bool = False

    def __str__(self) -> str:
        show = FORMATS[self.unit]
        advice = f" {how_to_raise()}" if self.is_default else ""
        return f"{self.name} is {show(self.most)}, and {show(self.used)} have been used.{advice}"

    @property
    def is_reached(self) -> bool:
        return self.used >= self.most

    @property
    def identity(self) -> str:
        """It changes with the period and the amount, so that people are told once of each."""
        return f"{self.name} of {self.most} {self.unit} from {self.since}"


@dataclass(frozen=True)
class Ceiling:
    name: str
    unit: Unit
    most: Amount
    since: datetime
    runs: dict[str, Any]  # a filter for the runs that count towards it
    is_default: bool = False

    def measured(self) -> Limit:
        """Add up what is used and held, from the totals and from the runs that are not yet in them.

        One statement sees one snapshot, so a roll-up or a call that ends meanwhile is counted exactly once.
        """
        in_period = Q(finished_at=None) | Q(finished_at__gte=self.since)
        runs = Run.objects.filter(in_period, rolled_up=False, **self.runs)
        totals = Spending.objects.filter(scope=Spending.scope_of(**self.runs), start__gte=self.since)
        amount = F("cost") if self.unit == "cost" else F("input_tokens") + F("output_tokens")
        key = KT("hold__likely_cost" if self.is_default else f"hold__{self.unit}")
        hold = Case(When(finished_at=None, then=Cast(key, NUMBERS[self.unit])))
        recent = runs.values_list(self._sum(amount), self._sum(hold))
        rows = recent.union(totals.values_list(self._sum(F(self.unit)), self._sum(Value(0))), all=True)
        used, held = (sum(filter(None, column)) for column in zip(*rows, strict=True))
        return Limit(f"{self.name} ceiling", self.unit, self.most, used, held, self.since, self.is_default)

    def _sum(self, amount: Any) -> Func:
        """Unlike `Sum`, it adds no GROUP BY, so the query gives one row."""
        return Func(amount, function="SUM", output_field=NUMBERS[self.unit])


def ceilings_of(run: Run) -> Iterator[Ceiling]:
    """Those that someone has set, which leaves out `default_ceiling`."""
    if run.charged_to_id and (task := Task.objects.filter(pk=run.charged_to_id).first()):
        today, own = _midnight(task.timezone), {"charged_to": task.pk}
        if task.daily_cost_limit is not None:
            yield Ceiling("The task's daily", "cost", task.daily_cost_limit, today, own)
        if task.monthly_cost_limit is not None:
            yield Ceiling("The task's monthly", "cost", task.monthly_cost_limit, today.replace(day=1), own)
    for unit, limit in limits_of_subject(run.principal_id, run.subject).items() if run.subject else ():
        if limit is not None:
            own_runs = {"principal": run.principal_id, "subject": run.subject}
            yield Ceiling("This customer's daily", unit, limit, _midnight("UTC"), own_runs)
    for unit in UNITS:
        if most := conf.user_daily_limits.get(unit):
            yield Ceiling("Each user's daily", unit, most, _midnight("UTC"), {"principal": run.principal_id})
        if most := conf.daily_limits.get(unit):
            yield Ceiling("The installation's daily", unit, most, _midnight("UTC"), {})


def any_is_set(run: Run, task_has_one: bool) -> bool:
    """Whether `ceilings_of` may find any. A call's hold is then placed by `budgets.reserve` alone."""
    return task_has_one or bool(run.subject) or conf.has_daily_limits


def default_ceiling() -> Ceiling | None:
    """The installation's ceiling on cost, until its operator sets or lifts one.

    Nobody has asked for it, so it stays out of the way: it lets through calls that are not known to cost
    anything, and holds only a call's likely cost. The highest would let about 20 calls run at once.
    """
    if "cost" in conf.daily_limits:
        return None
    return Ceiling("The installation's daily", "cost", DEFAULT_DAILY_COST, _midnight("UTC"), {}, True)


def installation_ceilings() -> list[Ceiling]:
    return [each for each in (*ceilings_of(Run()), default_ceiling()) if each and not each.runs]


def how_to_raise(unit: Unit = "cost") -> str:
    if conf.stand_alone:
        return f"To raise it, set NIGHTCREW_DAILY_{unit.upper()} to a higher number and restart."
    return f"""To raise it, set NIGHTCREW["daily_limits"]["{unit}"] to a higher number and restart."""


def limits_of_subject(principal_id: int, subject: str) -> dict[Unit, Amount | None]:
    own = SubjectCeiling.objects.filter(owner=principal_id, subject=subject).first() or SubjectCeiling()
    usual = conf.subject_daily_limits
    return {
        "tokens": usual.get("tokens") if own.daily_tokens is None else own.daily_tokens,
        "cost": usual.get("cost") if own.daily_cost is None else own.daily_cost,
    }


def _midnight(zone: str) -> datetime:
    return timezone.now().astimezone(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
