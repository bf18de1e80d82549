"""Runs and cost by day, from the daily roll-up, in the shape that Chart.js takes."""

import json
from datetime import date, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone

from jobs.accounting.ceilings import Limit, ceilings_of, installation_ceilings
from jobs.models import DailyRuns, DailyUsage, Run, Task
from jobs.models.totals import task_name, task_owner
from jobs.rights import within_reach
from jobs.runs.lineage import run_of

DAYS, LISTED = 14, 20
COLOURS = {"succeeded": "#22a565", "failed": "#e5484d", "aborted": "#f0a020", "skipped": "#9ca3af"}
SPENDING = {
    "spent": Sum("cost"),
    "tokens": Sum(F("input_tokens") + F("output_tokens")),
    "unpriced": Sum("unpriced_calls"),
}


def last_days() -> list[date]:
    return [timezone.now().date() - timedelta(days=back) for back in reversed(range(DAYS))]


def usage(user: User) -> QuerySet[DailyUsage]:
    return DailyUsage.objects.filter(_recent(user))


def limits_of(task: Task) -> list[Limit]:
    """The task's own ceilings, with what has been used of each."""
    return [each.measured() for each in ceilings_of(run_of(task)) if "charged_to" in each.runs]


def summary(user: User, days: Any) -> dict[str, Any]:
    """The sums of these days' usage, and how the user's ceilings stand."""
    limited = Task.objects.filter(within_reach(user, "owner")).exclude(
        daily_cost_limit=None, monthly_cost_limit=None
    )
    shared = [each for each in ceilings_of(Run(principal=user)) if each.runs]
    shared += installation_ceilings() if user.is_superuser else []
    month = DailyUsage.objects.filter(
        within_reach(user, "principal"), day__gte=timezone.now().date().replace(day=1)
    )
    return {
        "total": days.aggregate(**SPENDING),
        "month": month.aggregate(**SPENDING),
        "spenders": _spenders(days)[:LISTED],
        "limits": [(None, each.measured()) for each in shared]
        + [(task, each) for task in limited.order_by("name")[:LISTED] for each in limits_of(task)],
    }


def _spenders(days: QuerySet[DailyUsage]) -> Any:
    by_task = days.order_by().values(name=task_name(), owner=task_owner()).annotate(**SPENDING)
    return by_task.order_by(F("spent").desc(), F("tokens").desc())


def _recent(user: User) -> Q:
    return within_reach(user, "principal") & Q(day__gte=last_days()[0])


def by_day(user: User) -> dict[str, Any]:
    used = DailyUsage.objects.filter(recent := _recent(user))
    endings = DailyRuns.objects.filter(recent).values_list("status", "day").annotate(Sum("count"))
    counts = {(status, day): count for status, day, count in endings}
    costs = dict(used.values_list("day").annotate(Sum("cost")))
    days = last_days()
    runs = [
        (status, colour, [counts.get((status, day), 0) for day in days]) for status, colour in COLOURS.items()
    ]
    cost = [("US dollars", "var(--color-primary-500)", [float(costs.get(day, 0)) for day in days])]
    return {
        "days": DAYS,
        "run_count": sum(counts.values()),
        "runs_chart": _chart(runs, {"precision": 0}),
        "cost_chart": _chart(
            cost, {"format": {"style": "currency", "currency": "USD", "maximumFractionDigits": 4}}
        ),
        "spending": used.aggregate(**SPENDING),
        "spenders": _spenders(used)[:5],
    }


def _chart(series: list[tuple[str, str, list[Any]]], ticks: dict[str, Any]) -> dict[str, str]:
    data = {
        "labels": [f"{day.day} {day:%b}" for day in last_days()],
        "datasets": [{"label": name, "backgroundColor": colour, "data": row} for name, colour, row in series],
    }
    options = {
        "animation": False,
        "maintainAspectRatio": False,
        "interaction": {"mode": "index", "intersect": False},
        "plugins": {"legend": {"display": len(series) > 1, "labels": {"boxWidth": 12, "color": "#8b929e"}}},
        "scales": {
            "x": {
                "stacked": True,
                "grid": {"display": False},
                "ticks": {"color": "#8b929e", "maxRotation": 0},
            },
            "y": {"stacked": True, "ticks": {"color": "#8b929e", "maxTicksLimit": 5, **ticks}},
        },
    }
    return {"data": json.dumps(data), "options": json.dumps(options)}
