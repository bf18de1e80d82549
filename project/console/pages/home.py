"""The home page: open questions, live and recent runs, and tasks that are failing or due."""

from datetime import timedelta
from itertools import islice
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce
from django.http import HttpRequest
from django.utils import timezone

from agents.models import Assignment, Connection
from jobs.accounting.ceilings import default_ceiling, how_to_raise, installation_ceilings
from jobs.accounting.totals import roll_up
from jobs.conf import conf
from jobs.models import Beat, DailyRuns, Destination, McpGrant, Restore, Run, Task, Worker
from jobs.registry import kinds_that
from jobs.rights import within_reach
from jobs.tasks import attention
from project.api.auth.authentication import user_of
from project.console.pages import totals
from project.console.pages.base import count_up_to
from project.console.pages.profile import zone_form
from project.console.pages.questions import open_questions
from project.console.pages.tree import trees_of

SHOWN, MOST_QUEUED = 6, 1000
MENDED = Run.objects.filter(cause=OuterRef("pk"), cause__kind="action", kind="action", status="succeeded")
# The agent that started a job is told how it ended, and fails in its turn if that matters.
AN_AGENTS_OWN = Assignment.objects.filter(run=OuterRef("pk"), run__parent__assignment__isnull=False)


def dashboard(request: HttpRequest) -> dict[str, Any]:
    user = user_of(request)
    roll_up()
    return (
        zone_form(request)
        | now(user)
        | totals.by_day(user)
        | {"lapsed_grants": McpGrant.objects.needing(user)}
        | {"title": "Home", "first_steps": _first_steps(user)}
        | _ceilings()
    )


def _ceilings() -> dict[str, Any]:
    limits = [each.measured() for each in installation_ceilings()]
    return {
        "ceilings": [(each, how_to_raise(each.unit)) for each in limits],
        "has_no_ceiling": not (conf.has_daily_limits or default_ceiling()),
    }


def now(user: User) -> dict[str, Any]:
    """The part that keeps itself up to date."""
    runs = Run.objects.visible_to(user).prefetch_related("task").defer("result", "context")
    tasks = Task.objects.filter(within_reach(user, "owner"))
    lately = _ended_lately(user).prefetch_related("task").defer("result", "context")
    internal = kinds_that(lambda job: job.internal)
    unattended = lately.exclude(attended=True).exclude(parent__isnull=False).exclude(kind__in=internal)
    return {
        "questions": open_questions(user)[:SHOWN],
        "running": runs.filter(status__in=["running", "waiting"]).order_by("-started_at")[:SHOWN],
        "queued": count_up_to(runs.filter(status="queued"), MOST_QUEUED),
        "most_queued": MOST_QUEUED,
        "overdue": attention.overdue(tasks)[:SHOWN],
        "at_ceiling": list(islice(attention.at_ceiling(tasks), SHOWN)),
        "failing": tasks.filter(failures__gt=0).order_by("-failures", "name")[:SHOWN],
        "undelivered": Destination.objects.filter(task__in=tasks)
        .exclude(failure="")
        .select_related("task", "target")[:SHOWN],
        "failed": _ended_as("failed", lately.exclude(Exists(MENDED)).exclude(Exists(AN_AGENTS_OWN)))[:SHOWN],
        "due": tasks.exclude(next_run_at=None).order_by("next_run_at")[:SHOWN],
        "finished": trees_of(_ended_as("succeeded", unattended)[:SHOWN], runs),
        "restore": Restore.objects.first(),
        "workers": Worker.alive().count(),
        "beat": Beat.alive().exists(),
        "flower": conf.flower_url if user.is_superuser else "",
    }


def _ended_lately(user: User) -> QuerySet[Run]:
    """Runs that ended in the last day. COALESCE keeps SQLite from the principal's index, a slow one."""
    runs = Run.objects.alias(user=Coalesce("principal", "principal")).filter(within_reach(user, "user"))
    return runs.filter(finished_at__gt=timezone.now() - timedelta(days=1)).order_by("-finished_at")


def _ended_as(status: str, runs: QuerySet[Run]) -> QuerySet[Run]:
    """Filter by excluding the other statuses, or SQLite would scan all history by the status index."""
    return runs.exclude(status__in=[other for other in Run.Status.values if other != status])


def _first_steps(user: User) -> dict[str, Any] | None:
    if Task.objects.filter(within_reach(user, "owner")).exists():
        return None
    connects = user.has_perms(["agents.add_connection", "agents.view_connection"])
    return {
        "connects": connects,
        "connection": connects and Connection.objects.with_environment().order_by("pk").last(),
        "tested": connects and DailyRuns.objects.filter(kind="agent", status="succeeded").exists(),
    }
