"""The tools that a task's latest runs, or a map's first rows, have used. The next run is sent only those."""

from typing import Any

from django.db.models import QuerySet

from agents.models import Agent
from jobs.db.statements import Statement, prepared
from jobs.models import MapItem, Run

ENOUGH, LOOKED_AT = 3, 10  # runs


@prepared
def _of_task(task: Any) -> QuerySet[Run, Any]:
    # Not by status, which would tempt a planner to go through every task's runs.
    ended = Run.objects.filter(task=task, result__isnull=False).order_by("-created_at")
    return ended.values_list("result__tool_calls", "task_revision", "agent_revision")[:LOOKED_AT]


@prepared
def _of_map(map: Any) -> QuerySet[MapItem, Any]:
    done = MapItem.objects.filter(map=map, status=MapItem.Status.SUCCEEDED).order_by("index")
    return done.values_list("result__tool_calls", "input")[:LOOKED_AT]


def earlier_work(run: Run) -> list[Statement[list[Any]]]:
    """For the opening's one round trip. Most runs have none."""
    if run.map_id:
        return [_of_map(run.map_id)]
    return [_of_task(run.task_id)] if run.task_id else []


def usual_tools(run: Run, agent: Agent, earlier: list[Any]) -> list[str] | None:
    """None until enough runs have done this very work: an edit of the task or its agent starts afresh."""
    if run.map_id:
        alike = [calls for calls, own in earlier if own.get("agent", agent.name) == agent.name]
    else:
        alike = [calls for calls, *revisions in earlier if revisions == [run.task_revision, agent.revision]]
    alike = [calls for calls in alike if isinstance(calls, list)]
    return sorted({call["tool"] for calls in alike for call in calls}) if len(alike) >= ENOUGH else None
