"""Whether a task is worth compiling, and what its script has saved. Neither takes a model."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from agents.rehearsals.examples import BOOKKEEPING, evidence
from agents.rehearsals.job import real_runs
from jobs.models import DailyRuns, DailyUsage, Event, Run, Task

DAYS = 30
ALIKE_RUNS, ALIKE_CALLS = 5, 0.9
LOOKED_THROUGH = 100  # runs, or revisions
BASELINE_RUNS = 20
AIMS = ("method", "path", "url", "sql", "command")  # the arguments that tell one step from another
TOKENS = F("input_tokens") + F("output_tokens")


def has_become_alike(task: Task) -> bool:
    """Whether nearly every call of its last runs is a step that another of them took too."""
    if task.kind != "agent" or task.input.get("script"):
        return False
    latest = list(task.runs.order_by("-created_at").values_list("pk", flat=True)[:LOOKED_THROUGH])
    runs = list(evidence(task).filter(pk__in=latest).values_list("pk", flat=True)[:ALIKE_RUNS])
    if len(runs) < ALIKE_RUNS:
        return False
    events = Event.objects.filter(run__in=runs, type="tool_call").values_list("run", "data")
    calls = [(run, _step(call)) for run, call in events if call.get("tool") not in BOOKKEEPING]
    runs_with = Counter(step for _, step in set(calls))
    return bool(calls) and sum(runs_with[step] > 1 for _, step in calls) >= ALIKE_CALLS * len(calls)


def _step(call: dict[str, Any]) -> str:
    """Its tool and where it goes, without ids and dates."""
    given = call["arguments"] if isinstance(call.get("arguments"), dict) else {}
    aims = (re.sub(r"[\w-]*\d[\w-]*", "#", str(given.get(name, ""))[:300]) for name in AIMS)
    return " ".join([str(call.get("tool")), *aims])


@dataclass(frozen=True)
class Savings:
    since: datetime  # when it got a script, or DAYS ago if that is later
    runs: int
    handed_over: int  # of those
    tokens: int | None  # None with nothing to compare with
    cost: Decimal | None
    is_outdated: bool  # its prompt has changed since its script last did


def savings_of(task: Task) -> Savings | None:
    """What its runs would have cost at the average of those before the script, less what they did cost."""
    if task.kind != "agent" or not (script := task.input.get("script")):
        return None
    adopted, prompt, is_same_script = timezone.now(), task.input.get("prompt"), True
    for at, input in task.revisions().values_list("at", "value__input")[:LOOKED_THROUGH]:
        if not input.get("script"):
            break
        is_same_script &= input["script"] == script
        adopted, prompt = at, input.get("prompt") if is_same_script else prompt
    since = max(adopted, timezone.now() - timedelta(days=DAYS))
    spent = _spending(task, Q(finished_at__gte=since, created_at__gte=since))
    stops = Event.objects.filter(type="script", data__has_key="handed_over")
    stops = stops.filter(
        run__in=real_runs(task).filter(created_at__gte=since, finished_at__isnull=False).order_by()
    )
    before, tokens, cost = _before(task, adopted), None, None
    if before["runs"] and before["tokens"]:
        tokens = round(before["tokens"] * spent["runs"] / before["runs"]) - (spent["tokens"] or 0)
        cost = (
            before["spent"] * spent["runs"] / before["runs"] - (spent["spent"] or 0)
            if before["spent"]
            else None
        )
    handed_over = stops.values("run").distinct().count()
    return Savings(since, spent["runs"], handed_over, tokens, cost, prompt != task.input.get("prompt"))


def _spending(task: Task, when: Q) -> dict[str, Any]:
    is_own = Q(task=task, admitted=True) & ~Q(started_by="steer")
    runs = Run.objects.filter(when, charged_to=task, dry_run=False)
    return runs.aggregate(runs=Count("pk", filter=is_own), tokens=Sum(TOKENS), spent=Sum("cost"))


def _before(task: Task, adopted: datetime) -> dict[str, Any]:
    """The last runs before the script or, once those have been deleted, the daily totals of that time."""
    earlier = real_runs(task).filter(created_at__lt=adopted).values_list("created_at", flat=True)
    if times := list(earlier[:BASELINE_RUNS]):
        return _spending(task, Q(finished_at__range=(times[-1], adopted), created_at__gte=times[-1]))
    days = {
        "task_id": task.pk,
        "day__range": (adopted.date() - timedelta(DAYS), adopted.date() - timedelta(1)),
    }
    ended: QuerySet[Any] = DailyRuns.objects.filter(**days, kind="agent").exclude(status=Run.Status.SKIPPED)
    usage = DailyUsage.objects.filter(**days).aggregate(tokens=Sum(TOKENS), spent=Sum("cost"))
    return usage | ended.aggregate(runs=Sum("count"))
