"""The tools that schedule, change, run and delete tasks."""

import json
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.utils import timezone as clock
from pydantic import Field

from agents.builtins.jobs import overrides_of
from agents.builtins.web.sources import is_on_the_web
from agents.conversations.times import zone_for
from agents.models import Collection
from agents.search.folders import collections_for
from agents.tools.registry import Call, Preview, ToolError, tool
from agents.tools.services import ServiceTool
from jobs.models import Task
from jobs.models.schedules import Once, Schedule, refuse_if_ambiguous, zone_named
from jobs.models.sources import read_watch
from jobs.models.validators import validate_future
from jobs.schemas import Text, field_errors
from project.tools.records import TASK_FIELDS
from project.tools.routes import request, route_tool

Prompt = Annotated[Text, Field(description="It must stand alone: the run sees nothing of this conversation.")]
Moment = Annotated[Text, Field(description="Or one time only, such as 2031-07-09T09:00.")]
Zone = Annotated[Text, Field(description="By default the person's own.")]
WATCHES = '{"page": URL, "select"?: CSS}, {"feed": URL}, {"collection": NAME} or {"service": NAME}'
Source = Annotated[dict[str, Any], Field(description=f"Run only on news, and be given it: {WATCHES}.")]
NewSource = Annotated[dict[str, Any], Field(description="A whole new watch, or {} for none.")]
NO_WATCH = "Stop watching, and run every time."
AlertAfter = Annotated[
    int, Field(ge=0, description="Seconds with no successful run, after which the person is told. 0: never.")
]


def _alert_in_words(seconds: int) -> str:
    return f"Alert after {timedelta(seconds=seconds)} with no successful run." if seconds else "Never alert."


def _on_news(watch: dict[str, Any]) -> str:
    return f"if there is news in {json.dumps(watch, sort_keys=True)}"


def _timing(cron: str | None, at: str | None, timezone: str) -> dict[str, Any]:
    if bool(cron) == bool(at):
        raise ValidationError("Give either cron, or at for one time only.")
    return {"cron": cron or "", "at": _moment(at, timezone) if at else None, "timezone": timezone}


def _moment(at: str, timezone: str) -> datetime:
    """A time with no offset is on the zone's clocks. If they jump over it, it comes after the jump."""
    try:
        given = datetime.fromisoformat(at)
        moment = given.replace(tzinfo=given.tzinfo or zone_named(timezone)).astimezone(UTC)
    except (ValueError, OverflowError):
        moment = None
    if moment is None or ":" not in at:
        raise ValidationError({"at": "Give a date and a time, such as 2031-07-09T09:00."})
    return moment


def _in_words(timing: dict[str, Any]) -> str:
    if timing["cron"]:
        return f"{Schedule.parse(timing['cron'], timing['timezone'])} ({timing['cron']})"
    with field_errors("at"):
        validate_future(timing["at"])
    return str(Once(timing["at"], zone_named(timing["timezone"]).key))


def _is_on_own_collection(call: Call, watch: dict[str, Any]) -> bool:
    """In a group, the name may mean a shared one to the agent, and a private one to the task."""
    if "service" in watch or not isinstance(name := watch.get("collection"), str):
        return False
    watched = Collection.listed([name], call.principal.pk)
    return any(each in watched for each in collections_for(call.conversation))


def _checked(call: Call, watch: dict[str, Any]) -> dict[str, Any]:
    """An agent may watch only what it could read itself, so that scheduling gains it no rights."""
    readers = [each for each in call.toolbox.tools.values() if each.effect == "read"]
    services = [each.service.name for each in readers if isinstance(each, ServiceTool)]
    if not (is_on_the_web(watch) or watch.get("service") in services or _is_on_own_collection(call, watch)):
        raise ToolError(
            "You can watch a feed, a page, a collection of yours, or a service that you have a tool to read."
        )
    read_watch(watch, call.principal)
    return watch


def _preview_new(
    call: Call,
    name: str,
    prompt: str,
    cron: str | None,
    at: str | None,
    timezone: str | None,
    watch: dict[str, Any] | None,
    alert_after: int | None,
) -> Preview:
    if Task.objects.filter(owner=call.principal, name=name).exists():
        raise ToolError(f"A task is named {name} already. Choose another name.")
    refuse_if_ambiguous(cron or "")
    when, agent = _in_words(_timing(cron, at, timezone or zone_for(call.attempt.run))), call.toolbox.agents[0]
    when += f", {_on_news(_checked(call, watch))}" if watch else ""
    when += f". {_alert_in_words(alert_after)[:-1]}" if alert_after else ""
    body = f"Schedule the task {name}: {when}. The agent {agent} will be given this prompt:\n\n{prompt}"
    return Preview(f"Schedule the task {name}", body)


@route_tool(
    "POST",
    "task-list",
    fields=TASK_FIELDS,
    effect="mutate",
    private=False,
    for_subjects=False,
    preview=_preview_new,
    exposes=False,
    activity="Scheduling {name}",
)
def schedule_task(
    call: Call,
    name: Annotated[Text, Field(description="Letters, digits and dashes.")],
    prompt: Prompt,
    cron: Text | None = None,
    at: Moment | None = None,
    timezone: Zone | None = None,
    watch: Source | None = None,
    alert_after: AlertAfter | None = None,
) -> dict[str, Any]:
    """Set a reminder, or schedule yourself to work on a prompt unattended. Results come to this chat."""
    agent, *above = call.toolbox.agent_names(call.principal)  # the same bounds, so scheduling gains no rights
    input = {"agent": agent, "prompt": prompt, **overrides_of(call.attempt.run)}
    input |= {"within": above} if above else {}
    options = {"watch": _checked(call, watch) if watch else None, "alert_after": alert_after or None}
    return {"name": name, "kind": "agent", "input": input, **options} | _timing(
        cron, at, timezone or zone_for(call.attempt.run)
    )


def _own_task(call: Call, name: str) -> Task:
    """One that this agent has scheduled, and that has gained no rights since."""
    made = Task.objects.filter(
        owner=call.principal, name=name, origin__isnull=False, kind="agent", run_as=None
    )
    task = (made.filter(origin__chat__in_group=True) if call.conversation.in_group else made).first()
    if task and [task.input.get("agent"), *task.input.get("within", [])] == call.toolbox.agent_names(
        call.principal
    ):
        return task
    raise ToolError(f"You have scheduled no task named {name!r}, and can change only your own.")


def _changes(
    call: Call,
    task: Task,
    prompt: str | None,
    cron: str | None,
    at: str | None,
    timezone: str | None,
    paused: bool | None,
    alert_after: int | None,
    watch: dict[str, Any] | None,
) -> dict[str, Any]:
    changes: dict[str, Any] = {} if paused is None else {"paused": paused}
    if task.at and not (cron or at):
        if paused is False and task.at <= clock.now():
            raise ToolError("Its time has passed. Give a new one.")
        at = timezone and f"{task.at.astimezone(zone_named(task.timezone)):%Y-%m-%dT%H:%M:%S}"
    if cron and cron != task.cron:
        refuse_if_ambiguous(cron)
    if cron or at or timezone:
        changes |= _timing(cron or (None if at else task.cron), at, timezone or task.timezone)
    if prompt:
        changes["input"] = task.input | {"prompt": prompt}
    if alert_after is not None:
        changes["alert_after"] = alert_after or None
    if watch is not None:
        changes["watch"] = _checked(call, watch) if watch else None
    if not changes:
        raise ToolError("Give something to change.")
    return changes


def _preview_change(call: Call, name: str, **asked: Any) -> Preview:
    changes = _changes(call, task := _own_task(call, name), **asked)
    lines = [f"Change the task {name}, made at {task.created_at:%Y-%m-%d %H:%M:%S} UTC."]
    if "paused" in changes:
        lines.append("Pause it." if changes["paused"] else "Resume it.")
    if "cron" in changes:
        lines.append(f"Its new schedule: {_in_words(changes)}.")
    if "alert_after" in changes:
        lines.append(_alert_in_words(asked["alert_after"]))
    if "watch" in changes:
        lines.append(f"Run {_on_news(watch)}." if (watch := changes["watch"]) else NO_WATCH)
    if "input" in changes:
        lines.append(f"Its new prompt:\n\n{asked['prompt']}")
    deed = ("Pause" if changes["paused"] else "Resume") if changes.keys() == {"paused"} else "Change"
    return Preview(f"{deed} the task {name}", "\n".join(lines))


@tool(
    effect="mutate",
    for_subjects=False,
    preview=_preview_change,
    exposes=False,
    activity="Changing the task {name}",
)
async def change_task(
    call: Call,
    name: Text,
    prompt: Text | None = None,
    cron: Text | None = None,
    at: Text | None = None,
    timezone: Text | None = None,
    paused: bool | None = None,
    alert_after: AlertAfter | None = None,
    watch: NewSource | None = None,
) -> Any:
    """Change, pause or resume a task that you have scheduled. What you leave out stays."""

    def change() -> Any:
        changes = _changes(
            call, _own_task(call, name), prompt, cron, at, timezone, paused, alert_after, watch
        )
        task = request(call, "PATCH", "task-detail", changes, name=name)
        return {field: task[field] for field in TASK_FIELDS}

    return await call.attempt.write(change)


def _described(call: Call, name: str) -> str:
    if call.conversation.in_group:  # where the user's other tasks must not be shown
        _own_task(call, name)
    task = request(call, "GET", "task-detail", name=name)
    keys = "kind", "input", "run_as", "watch", "precheck", "cron", "triggers"
    shown = {key: task[key] for key in keys if task[key]}
    details = json.dumps(shown, indent=2, ensure_ascii=False, sort_keys=True)
    return f"the task {name}, made at {task['created_at']}:\n{details}"


@route_tool(
    "POST",
    "task-run",
    fields=("id", "status"),
    effect="mutate",
    exposes=False,
    activity="Running the task {name}",
    preview=lambda call, name: Preview(f"Run the task {name} now", f"Run now {_described(call, name)}"),
)
def run_task(call: Call, name: Text) -> None:
    """Run a task now. Its outcome goes where the task sends it, and list_runs shows it."""


@route_tool(
    "DELETE",
    "task-detail",
    effect="destructive",
    private=False,
    for_subjects=False,
    exposes=False,
    activity="Deleting the task {name}",
    preview=lambda call, name: Preview(
        f"Delete the task {name}", f"Delete for good, and abort the live runs of, {_described(call, name)}"
    ),
)
def delete_task(call: Call, name: Text) -> None:
    """Delete a task for good, and abort its live runs."""
