"""The tools that look at tasks, runs and workers, as the API shows them."""

import asyncio
from typing import Annotated, Any, Literal
from uuid import UUID

from django.utils import timezone as clock
from pydantic import Field

from agents.tools.registry import Call, tool
from jobs.models import Beat, Worker
from jobs.schemas import Text
from jobs.text.excerpts import head_and_tail
from jobs.text.storable import map_strings
from jobs.worker.database import query
from project.api.support.client import cursor_after
from project.tools.routes import request, route_tool

TASK_FIELDS = (
    "name",
    "kind",
    "cron",
    "at",
    "timezone",
    "enabled",
    "paused",
    "failures",
    "next_run_at",
    "last_run_at",
    "at_ceiling",
    "alert_after",
    "overdue",
)
RUN_FIELDS = ("id", "kind", "task", "status", "error", "activity", "usage", "created_at", "finished_at")
# Not its webhook and destinations, whose addresses can be as good as keys.
TASK_DETAILS = (
    *TASK_FIELDS,
    *("input", "run_as", "schedule", "overlap", "catch_up", "timeout", "retries", "pause_after"),
    *("daily_cost_limit", "monthly_cost_limit", "watch", "last_checked_at", "precheck", "triggers", "state"),
)
EVENTS_A_PAGE, EVENT_TEXT, RUN_TEXT, LOG_TEXT = 40, 600, 4000, 12_000

Cursor = Annotated[str | None, Field(description="From the last answer, for the next page.")]
Status = Literal["queued", "running", "waiting", "succeeded", "failed", "aborted", "skipped"]


@route_tool("GET", "task-list", fields=TASK_FIELDS, effect="read", exposes=False, activity="Listing tasks")
def list_tasks(call: Call, cursor: Cursor = None) -> None:
    """List the scheduled tasks."""


@route_tool("GET", "run-list", fields=RUN_FIELDS, effect="read", exposes=False, activity="Listing runs")
def list_runs(
    call: Call,
    task: str | None = None,
    status: Status | None = None,
    parent: UUID | None = None,
    cause: UUID | None = None,
    limit: Annotated[int, Field(ge=1, le=50)] = 20,
    cursor: Cursor = None,
) -> None:
    """List runs, newest first, with their status, error and cost."""


@route_tool(
    "GET",
    "task-detail",
    fields=TASK_DETAILS,
    effect="read",
    exposes=False,
    activity="Reading the task {name}",
)
def get_task(call: Call, name: Text) -> None:
    """Read a task: its input, schedule, limits and triggers."""


@tool(effect="read", private=True, exposes=False, activity="Reading a run")
async def get_run(call: Call, id: UUID) -> Any:
    """Read a run: its input, result, error, cost and times."""
    return _shortened(await query(request, call, "GET", "run-detail", pk=id), RUN_TEXT)


@tool(effect="read", private=True, exposes=False, activity="Reading a run's timeline")
async def run_events(call: Call, id: UUID, cursor: Cursor = None) -> Any:
    """List a run's model calls, tool calls, retries and changes of status, newest first."""
    asked = {"order": "newest", "limit": EVENTS_A_PAGE, "cursor": cursor}
    page = await query(request, call, "GET", "run-events", asked, pk=id)
    events = [{"at": each["at"], "type": each["type"], "data": each["data"]} for each in page["results"]]
    return {"results": _shortened(events, EVENT_TEXT), "cursor": cursor_after(page)}


@tool(effect="read", private=True, exposes=False, activity="Reading a run's log")
async def read_run_log(
    call: Call,
    id: UUID,
    search: Annotated[str | None, Field(description="Only lines that hold this text, in any case.")] = None,
) -> str:
    """Read the output of a run that is a command. Of a long one, the start and the end."""
    log = await query(request, call, "GET", "run-log", pk=id)
    if log and search:
        log = await asyncio.to_thread(_lines_holding, search, log) or "No line holds that."
    return head_and_tail(log, LOG_TEXT) or "This run has no log."


def _lines_holding(text: str, log: str) -> str:
    return "\n".join(
        f"{at}: {line}" for at, line in enumerate(log.split("\n"), 1) if text.lower() in line.lower()
    )


@tool(effect="read", for_subjects=False, exposes=False, activity="Checking on the workers")
async def get_status(call: Call) -> Any:
    """Tell the time, and whether workers (which do the runs) and beat (which fires schedules) are alive."""
    return {
        "now": clock.now().replace(microsecond=0),
        "workers_alive": await query(Worker.alive().exists),
        "beat_alive": await query(Beat.alive().exists),
    }


def _shortened(answer: Any, length: int) -> Any:
    return map_strings(answer, lambda text: head_and_tail(text, length))
