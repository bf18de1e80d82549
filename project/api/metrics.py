"""Prometheus metrics. They come from the database, so every web process gives the same."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Min, Q, Sum
from django.http import HttpResponse
from django.utils import timezone
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request

from jobs.accounting.totals import due, roll_up
from jobs.broker.app import BACKGROUND_QUEUE, CHAT_QUEUE
from jobs.models import Beat, DailyRuns, DailyUsage, Run, Task, Worker
from jobs.models.run import LIVE
from jobs.tasks import attention
from project.api.files import AcceptAnything
from project.api.openapi.operations import extend_schema
from project.api.views import View

PERMISSION = "jobs.view_dailyusage"
RECENT = timedelta(minutes=5)
TICKS_SAMPLED = 1000


class MetricsView(View):
    content_negotiation_class = AcceptAnything

    @extend_schema(responses={(200, "text/plain"): str})
    def get(self, request: Request) -> HttpResponse:
        """Get the installation's metrics, in Prometheus's format."""
        if not request.user.has_perm(PERMISSION):
            raise PermissionDenied(f"Metrics need the permission {PERMISSION}.")
        roll_up()
        return HttpResponse(generate_latest(MetricsCollector()), "text/plain; version=0.0.4; charset=utf-8")


class MetricsCollector(Collector):
    """The metrics. Each reads live rows, recent rows or daily totals, never the whole history of runs."""

    def collect(self) -> Iterator[Metric]:
        for read in (_live_runs, _queues, _outcomes, _usage, _schedules, _tasks, _processes):
            yield from read()


def _live_runs() -> Iterator[Metric]:
    counts = dict(Run.objects.live().values_list("status").annotate(Count("status")))
    live = GaugeMetricFamily("nightcrew_runs_live", "Runs that have not ended.", labels=["status"])
    for status in LIVE:
        live.add_metric([status], counts.get(status, 0))
    yield live


def _queues() -> Iterator[Metric]:
    depth = GaugeMetricFamily("nightcrew_queue_depth", "Runs that lack only a worker.", labels=["queue"])
    age = GaugeMetricFamily("nightcrew_queue_age_seconds", "Of the oldest yet to start.", labels=["queue"])
    for queue in (CHAT_QUEUE, BACKGROUND_QUEUE):
        runs = Run.objects.claimable().filter(attended=queue == CHAT_QUEUE)
        found = runs.aggregate(depth=Count("*"), oldest=Min("created_at", filter=Q(started_at=None)))
        depth.add_metric([queue], found["depth"])
        age.add_metric([queue], _since(found["oldest"]))
    yield from (depth, age)


def _outcomes() -> Iterator[Metric]:
    ended = CounterMetricFamily("nightcrew_runs_ended", "Runs that have ended.", labels=["kind", "status"])
    for kind, status, count in DailyRuns.objects.values_list("kind", "status").annotate(Sum("count")):
        ended.add_metric([kind, status], count)
    yield ended
    oldest = due().values_list("finished_at", flat=True).first()
    yield GaugeMetricFamily(
        "nightcrew_totals_lag_seconds", "How far the counters are behind.", _since(oldest)
    )


def _usage() -> Iterator[Metric]:
    meanings = {
        "calls": ("nightcrew_model_calls", "Calls to models."),
        "unpriced_calls": ("nightcrew_unpriced_calls", "Those whose cost is not known."),
        "input_tokens": ("nightcrew_input_tokens", "Tokens sent to models."),
        "cached_tokens": ("nightcrew_cached_tokens", "Those that were read from a cache."),
        "output_tokens": ("nightcrew_output_tokens", "Tokens written by models."),
        "cost": ("nightcrew_cost_dollars", "US dollars spent on models."),
    }
    totals: list[Any] = list(
        DailyUsage.objects.values("model").annotate(**{name: Sum(name) for name in meanings})
    )
    for column, (name, meaning) in meanings.items():
        counter = CounterMetricFamily(name, meaning, labels=["model"])
        for total in totals:
            counter.add_metric([total["model"]], float(total[column]))
        yield counter


def _schedules() -> Iterator[Metric]:
    due = Task.objects.aggregate(first=Min("next_run_at"))["first"]
    yield GaugeMetricFamily("nightcrew_schedule_overdue_seconds", "Of the oldest unfired tick.", _since(due))
    recent = Run.objects.filter(created_at__gt=timezone.now() - RECENT).order_by("-created_at")
    ticks = recent.exclude(scheduled_for=None).exclude(started_at=None)[:TICKS_SAMPLED]
    delays = [
        start - tick for start, tick in ticks.values_list("started_at", "scheduled_for") if start and tick
    ]
    yield GaugeMetricFamily(
        "nightcrew_schedule_lateness_seconds",
        "The longest time from a tick to its run's start, in the last five minutes.",
        max(delays, default=timedelta()).total_seconds(),
    )


def _tasks() -> Iterator[Metric]:
    tasks = GaugeMetricFamily("nightcrew_tasks_needing_attention", "As Home lists them.", labels=["reason"])
    for reason, count in attention.counts().items():
        tasks.add_metric([reason], count)
    yield tasks


def _processes() -> Iterator[Metric]:
    yield GaugeMetricFamily("nightcrew_workers", "Worker processes that are alive.", Worker.alive().count())
    yield GaugeMetricFamily("nightcrew_beats", "Beat processes that are alive.", Beat.alive().count())


def _since(moment: datetime | None) -> float:
    return max((timezone.now() - moment).total_seconds(), 0) if moment else 0
