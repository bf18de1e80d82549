"""On a map's page: its progress, its failed items, and what each Retry would run."""

import json
from typing import Any

from django.template.defaultfilters import pluralize

from jobs.kinds.maps.job import UNSUCCESSFUL, is_same_work
from jobs.models import Budget, Map, MapItem, Run

BESIDE_THE_RUN, ON_THEIR_OWN_PAGE = 20, 500


def map_facts(run: Run) -> dict[str, Any]:
    if not (state := Map.objects.filter(run=run).exclude(total=None).first()):
        return {}
    now = run.task.input_for_repeat(run) if run.task else run.input
    return {
        "map": state,
        "budget": Budget.objects.filter(run=run).first(),
        "as_it_was": _retry_label(run, state, run.input),
        "as_it_is": _retry_label(run, state, now),
        **failures_of(run, 0, BESIDE_THE_RUN),
    }


def _retry_label(run: Run, state: Map, input: dict[str, Any]) -> str:
    noun = "row" if run.input.get("file") else "input"
    if not (run.error and is_same_work(run.input, input)):
        return f"Run every {noun} again"
    total = state.total or 0
    return f"Retry {total - state.succeeded:,} of {total:,} {noun}{pluralize(total)}"


def failures_of(run: Run, start: int, most: int) -> dict[str, Any]:
    """The failed items from this index on, and where the next page starts if there is one."""
    failed = MapItem.objects.filter(map=run.pk, status__in=UNSUCCESSFUL, index__gte=start)
    items = list(failed.defer("result").order_by("index")[: most + 1])
    return {
        "failures": [(item, _content_of(item)) for item in items[:most]],
        "next_failure": items[most].index if len(items) > most else None,
    }


def _content_of(item: MapItem) -> str:
    given = json.loads(item.row) if item.row else item.input
    return ", ".join(map(str, given.values())) if isinstance(given, dict) else str(given)
