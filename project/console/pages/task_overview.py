"""A task at a glance, above its form."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize

from agents.models import Question
from jobs.files.workspace import Workspace
from jobs.models import Run, Task, Trigger, Webhook
from jobs.models.schedules import Once, Schedule, refuse_if_ambiguous
from jobs.registry import JOBS
from jobs.rights import may_act_as
from jobs.runs import exposure
from jobs.runs.lineage import run_of
from jobs.schemas import reason_of
from jobs.tasks import ceilings
from project.console.pages import totals, workspaces
from project.console.pages.rehearsals import savings_card
from project.console.pages.tree import trees_of
from project.console.pages.watches import watch_of

RUNS, LISTED, TRIALS, LINKS = 30, 5, 3, 50


def overview(task: Task, user: User) -> dict[str, Any]:
    visible = Run.objects.visible_to(user)
    newest = visible.filter(parent=None).defer("result", "context").order_by("-created_at")
    runs = list(newest.filter(task=task, dry_run=False)[:RUNS])
    since = runs[-1].created_at if len(runs) == RUNS else task.created_at  # so as not to scan all its runs
    trials = [
        *newest.filter(task=task, dry_run=True, created_at__gte=since)[:TRIALS],
        *newest.filter(kind="rehearsal", guard=task.pk)[:TRIALS],
    ]
    return {
        "task": task,
        "state": state_of(task),
        "ceiling": ceilings.reason_held(task),
        "exposed": exposure.mark_of(task.pk),
        "webhook": Webhook.objects.filter(task=task).first(),
        "schedule": in_words(task),
        "times": next_times(task),
        "watch": watch_of(task) if may_act_as(user, task.principal) else None,
        "runs": runs,
        "latest": trees_of(runs[:LISTED], visible),
        "trials": sorted(trials, key=lambda run: run.created_at, reverse=True),
        "chain": _chain(task, visible),
        "files": workspaces.listing(user, Workspace(task.pk)) if task.keep_workspace else [],
        "undelivered": task.destinations.exclude(failure="").select_related("target"),
        "not_delivered": _not_delivered(runs[:LISTED]),
        "limits": totals.limits_of(task),
        "days": totals.DAYS,
        "spending": totals.usage(user).filter(task_id=task.pk).aggregate(**totals.SPENDING),
        "can_be_dry": task.kind in JOBS and JOBS[task.kind].allows_dry(run_of(task)),
        "can_rehearse": runs and task.kind != "map",
        "savings": savings_card(task, user) if runs else None,
        "may_run": may_act_as(user, task.principal),
    }


def lost_with(task: Task) -> list[str]:
    """What deleting the task would do."""
    proposals = Question.objects.open().filter(kind=Question.Kind.PROPOSAL, run__guard=task.pk).count()
    live = Run.objects.live().filter(task=task, parent=None).count()
    upstream = ", ".join(sorted(set(task.triggered_by.values_list("upstream__name", flat=True))))
    effects = {
        f"{proposals:,} open proposal{pluralize(proposals)} will be closed, unanswered.": proposals,
        f"{live:,} run{pluralize(live)} under way will be aborted.": live,
        f"It will no longer be triggered by {upstream}.": upstream,
        "Its files will be deleted.": task.keep_workspace,
        "Its state, revisions, destinations and webhook go with it. Its past runs stay.": True,
    }
    return [effect for effect, applies in effects.items() if applies]


def state_of(task: Task) -> str:
    if not task.enabled:
        return "disabled"
    if task.paused:
        return "paused"
    if ceilings.reason_held(task):
        return "at ceiling"
    if task.overdue:
        return "overdue"
    is_undelivered = any(each.failure for each in task.destinations.all())
    return "failing" if task.failures else "not delivering" if is_undelivered else "active"


def _not_delivered(runs: list[Run]) -> set[UUID | None]:
    """The ids of the runs with a delivery that has failed or awaits another try, and no Retry mended."""
    deliveries = Run.objects.filter(cause__in=runs, kind__in=["webhook", "notification"])
    troubled = deliveries.filter(Q(status="failed") | Q(status="waiting", retries__gt=0))
    return set(troubled.exclude(effects__status="succeeded").values_list("cause", flat=True))


def _schedule_of(task: Task) -> Schedule | Once | None:
    if task._state.adding:  # it is being typed
        refuse_if_ambiguous(task.cron)
    return task.schedule


def in_words(task: Task) -> str:
    try:
        return str(_schedule_of(task) or "By hand, a trigger or a webhook")
    except ValidationError as error:
        return reason_of(error)


def next_times(task: Task, count: int = 5) -> list[str]:
    try:
        times: list[datetime] = task.next_times(count) if _schedule_of(task) else []
    except ValidationError:
        return []
    clock = "%H:%M:%S" if any(each.second for each in times) else "%H:%M"
    return [f"{each.astimezone(ZoneInfo(task.timezone)):%a %d %b %Y, {clock} %Z}" for each in times]


@dataclass
class Stage:
    task: Task
    triggers: list[Trigger]  # that lead to it
    last: Run | None


def _chain(task: Task, visible: QuerySet[Run]) -> list[list[Stage]]:
    """The tasks that lead to it and on from it, in columns. Each stands after all that trigger it."""
    links = _follow(task, "task", "upstream_id") + _follow(task, "upstream", "task_id")
    depths = {each: 0 for link in links for each in (link.upstream, link.task)}
    for link in links * len(depths):
        depths[link.task] = max(depths[link.task], depths[link.upstream] + 1)
    real = visible.filter(dry_run=False).defer("input", "result", "context").order_by("-created_at")
    columns: list[list[Stage]] = [[] for _ in set(depths.values())]
    for each in sorted(depths, key=str):
        leading = [link for link in links if link.task == each]
        columns[depths[each]].append(Stage(each, leading, real.filter(task=each).first()))
    return columns


def _follow(task: Task, near: str, far: str) -> list[Trigger]:
    found: list[Trigger] = []
    reached = [task.pk]
    while reached and len(found) < LINKS:
        unseen = Q(**{f"{near}__in": reached}) & ~Q(pk__in=[each.pk for each in found])
        links = list(Trigger.objects.filter(unseen).select_related("upstream", "task")[: LINKS - len(found)])
        found, reached = found + links, [getattr(link, far) for link in links]
    return found
