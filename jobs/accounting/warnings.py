"""Warning an installation that has lately spent more in a day than the default ceiling allows."""

import sys
from collections import Counter
from datetime import UTC, date, timedelta
from typing import Any

from django.apps.registry import Apps
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from jobs.accounting.ceilings import default_ceiling, how_to_raise

LATELY = timedelta(days=30)


def warn_of_default_ceiling(using: str, apps: Apps | None = None, **_: Any) -> None:
    """After `migrate`, however quiet: a day like one of the last 30 would be cut short."""
    if not (apps and using == DEFAULT_DB_ALIAS and (ceiling := default_ceiling())):
        return
    for day, cost in _costs_by_day(apps).most_common(1):
        if cost > ceiling.most:
            sys.stderr.write(
                f"Warning: this installation spent ${cost:,.2f} on {day}. By default it has a ceiling of "
                f"${ceiling.most} a day, past which calls that cost money are refused. {how_to_raise()}\n"
            )


def _costs_by_day(apps: Apps) -> Counter[date]:
    try:
        totals, runs = (apps.get_model("jobs", name).objects for name in ("DailyUsage", "Run"))
    except LookupError:  # it was migrated only part of the way
        return Counter()
    since = timezone.now() - LATELY
    rolled_up = totals.filter(day__gte=since.date()).values_list("day")
    recent = runs.filter(rolled_up=False, finished_at__gte=since, cost__gt=0)
    costs = Counter(dict(rolled_up.annotate(Sum("cost"))))
    costs.update(dict(recent.values_list(TruncDate("finished_at", tzinfo=UTC)).annotate(Sum("cost"))))
    return costs
