"""Nightcrew's own API, as tools."""

import json
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from agents.tools.registry import Call
from jobs.schedules.cron import Schedule
from jobs.schemas import Text
from project.tools.routes import request, route_tool

TASK_FIELDS = (
    "name",
    "kind",
    "cron",
    "timezone",
    "enabled",
    "paused",
    "failures",
    "next_run_at",
    "last_run_at",
)
RUN_FIELDS = ("id", "kind", "task", "status", "error", "activity", "usage", "created_at", "finished_at")

Cursor = Annotated[str | None, Field(description="From the last answer, for the next page.")]
Status = Literal["queued", "running", "waiting", "succeeded", "failed", "aborted", "skipped"]


@route_tool("GET", "task-list", fields=TASK_FIELDS, effect="read", activity="Listing tasks")
def list_tasks(call: Call, cursor: Cursor = None) -> None:
    """List the scheduled tasks."""


@route_tool("GET", "run-list", fields=RUN_FIELDS, effect="read", activity="Listing runs")
def list_runs(
    call: Call,
    task: str | None = None,
    status: Status | None = None,
    parent: UUID | None = None,
    limit: Annotated[int, Field(ge=1, le=50)] = 20,
    cursor: Cursor = None,
) -> None:
    """List runs, newest first, with their status, error and cost."""


def _preview_new_task(call: Call, name: str, prompt: str, cron: str, timezone: str) -> str:
    when, agent = Schedule.parse(cron, timezone), call.toolbox.agents[0]
    return (
        f"Schedule the task {name}: {when} ({cron}). The agent {agent} will be given this prompt:\n\n{prompt}"
    )


@route_tool(
    "POST",
    "task-list",
    fields=TASK_FIELDS,
    effect="mutate",
    preview=_preview_new_task,
    activity="Scheduling {name}",
)
def schedule_task(
    call: Call,
    name: Annotated[Text, Field(description="Letters, digits and dashes.")],
    prompt: Annotated[
        Text, Field(description="It must stand alone: the run sees nothing of this conversation.")
    ],
    cron: Text,
    timezone: str = "UTC",
) -> dict[str, Any]:
    """Schedule yourself to work on a prompt, unattended, at the times of a cron expression."""
    agent, *above = call.toolbox.agent_names(call.principal)  # the same bounds, so scheduling gains no rights
    input = {"agent": agent, "prompt": prompt} | ({"within": above} if above else {})
    return {"name": name, "kind": "agent", "input": input, "cron": cron, "timezone": timezone}


def _described(call: Call, name: str) -> str:
    task = request(call, "GET", "task-detail", name=name)
    shown = {
        key: task[key] for key in ("kind", "input", "run_as", "precheck", "cron", "triggers") if task[key]
    }
    details = json.dumps(shown, indent=2, ensure_ascii=False, sort_keys=True)
    return f"the task {name}, made at {task['created_at']}:\n{details}"


@route_tool(
    "POST",
    "task-run",
    fields=("id", "status"),
    effect="mutate",
    activity="Running the task {name}",
    preview=lambda call, name: f"Run now {_described(call, name)}",
)
def run_task(call: Call, name: Text) -> None:
    """Run a task now. Its outcome goes where the task sends it, and list_runs shows it."""


@route_tool(
    "DELETE",
    "task-detail",
    effect="destructive",
    activity="Deleting the task {name}",
    preview=lambda call, name: f"Delete for good, and abort the live runs of, {_described(call, name)}",
)
def delete_task(call: Call, name: Text) -> None:
    """Delete a task for good, and abort its live runs."""
