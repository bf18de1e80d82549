"""The first page: what needs the operator, and what the night has brought."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from agents.models import Connection
from jobs.models import Beat, DailyRuns, Run, Task, Worker
from jobs.rights import within_reach
from jobs.rollup import roll_up
from project.api.authentication import user_of
from project.console import totals
from project.console.base import count_up_to
from project.console.questions import open_questions
from project.console.tree import trees_of

SHOWN, MOST_QUEUED, MOST_SIFTED = 6, 1000, 1000


def dashboard(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    user = user_of(request)
    roll_up()
    return context | now(user) | totals.by_day(user) | {"title": "Home", "first_steps": _first_steps(user)}


def now(user: User) -> dict[str, Any]:
    """The part that keeps itself up to date."""
    runs = Run.objects.visible_to(user).prefetch_related("task").defer("result", "context")
    tasks = Task.objects.filter(within_reach(user, "owner"))
    lately = runs.filter(finished_at__gt=timezone.now() - timedelta(days=1)).order_by("-finished_at")
    return {
        "questions": open_questions(user)[:SHOWN],
        "running": runs.filter(status__in=["running", "waiting"]).order_by("-started_at")[:SHOWN],
        "queued": count_up_to(runs.filter(status="queued"), MOST_QUEUED),
        "most_queued": MOST_QUEUED,
        "failing": tasks.filter(failures__gt=0).order_by("-failures", "name")[:SHOWN],
        "failed": lately.filter(status="failed")[:SHOWN],
        "due": tasks.exclude(next_run_at=None).order_by("next_run_at")[:SHOWN],
        "finished": trees_of(_results_among(lately), runs),
        "workers": Worker.alive().count(),
        "beat": Beat.alive().exists(),
        "flower": settings.FLOWER_URL if user.is_superuser else "",
    }


def _results_among(runs: QuerySet[Run]) -> list[Run]:
    """Sifted here, since SQLite would take the index of parents, and read every run that has none."""
    latest = runs.values_list("pk", "status", "attended", "parent")[:MOST_SIFTED]
    found = [
        pk for pk, status, attended, parent in latest if status == "succeeded" and not (attended or parent)
    ]
    return list(runs.filter(pk__in=found[:SHOWN]))


def _first_steps(user: User) -> dict[str, Any] | None:
    if Task.objects.filter(within_reach(user, "owner")).exists():
        return None
    connects = user.has_perms(["agents.add_connection", "agents.view_connection"])
    return {
        "connects": connects,
        "connection": connects and Connection.objects.with_environment().order_by("pk").last(),
        "tested": connects and DailyRuns.objects.filter(kind="agent", status="succeeded").exists(),
    }
