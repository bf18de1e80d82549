"""A user's own tools and job. NIGHTCREW_PLUGINS=examples.plugin adds them."""

from django.contrib.auth.models import User
from django.db.models import Count

from agents.tools.registry import Call, ToolError, tool
from jobs.models import Run
from jobs.registry import job
from jobs.schemas import Schema
from jobs.worker.attempt import Attempt
from project.tools.routes import route_tool


@tool(effect="read", permissions=["auth.view_user"], exposes=False)
def list_users(call: Call) -> list[dict[str, object]]:
    """List the users, and when each last logged in."""
    return [
        dict(row) for row in User.objects.order_by("username").values("username", "is_active", "last_login")
    ]


@tool(
    effect="destructive",
    permissions=["auth.change_user"],
    preview=lambda call, username: f"Lock {username} out, and stop their tasks from running.",
    exposes=False,
)
def deactivate_user(call: Call, username: str) -> str:
    """Lock a user out."""
    if not User.objects.filter(username=username, is_superuser=False).update(is_active=False):
        raise ToolError(f"{username} is no ordinary user.")
    return "Locked out."


@route_tool("PATCH", "task-detail", fields=["name", "paused"], effect="mutate", exposes=False)
def pause_task(call: Call, name: str, paused: bool = True) -> None:
    """Stop a task's schedule, or start it again."""


class Question(Schema):
    kind: str


class Tally(Schema):
    by_status: dict[str, int]


@job("tally", resumable=True, exposes=False)
def tally(attempt: Attempt, input: Question) -> Tally:
    runs = Run.objects.visible_to(attempt.run.principal).filter(kind=input.kind)
    return Tally(by_status=dict(runs.values_list("status").annotate(Count("pk"))))
