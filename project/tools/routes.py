"""`@route_tool`: a DRF route as a tool. It goes through the route's own view, as the run's principal."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from agents.conversations.reminders import note_origin
from agents.tools.registry import Call, NoEffect, ToolError, tool
from jobs.models import Run, Task
from jobs.models.users import fresh_user
from jobs.network import is_turned_away
from jobs.rights import inside_run
from jobs.runs import exposure
from jobs.worker.database import query
from project.api.support.client import ApiError, arguments_in_path, call_view, cursor_after

F = TypeVar("F", bound=Callable[..., Mapping[str, Any] | None])


def route_tool(method: str, route: str, *, fields: Sequence[str] = (), **options: Any) -> Callable[[F], F]:
    """Register `def name(call, argument: type, ...)` as a request to the route of this name.

    Arguments that are named as in the route's path go there. The function returns the query or the body,
    or None for the other arguments as they are. `fields` picks from the answer. The rest is as for `@tool`,
    except that it is `private` unless it says otherwise.
    """

    def register(function: F) -> F:
        def send(call: Call, arguments: dict[str, Any]) -> Any:
            in_path = arguments_in_path(route)
            data = function(call, **arguments)
            if data is None:
                data = {name: value for name, value in arguments.items() if name not in in_path}
            data = {name: value for name, value in data.items() if value is not None}
            answer = request(call, method, route, data, **{name: arguments[name] for name in in_path})
            return _picked(answer, fields)

        @functools.wraps(function)
        async def run(call: Call, **arguments: Any) -> Any:
            return await (query if method == "GET" else call.attempt.write)(send, call, arguments)

        options.setdefault("private", True)
        tool(**options)(run)
        return function

    return register


def request(
    call: Call, method: str, route: str, data: Mapping[str, Any] | None = None, /, **in_path: Any
) -> Any:
    """The answer's JSON or text. `request.auth` is the run, so a view can tell an agent from a person."""
    run = call.attempt.run
    given = to_jsonable_python(data or {})
    if method != "PATCH":  # where null clears a field
        given = {name: value for name, value in given.items() if value is not None}
    user = inside_run(fresh_user(run.principal_id))
    try:
        answer = call_view(user, method, route, given, in_path, auth=run)
    except ApiError as declined:
        raise (NoEffect if is_turned_away(declined.status) else ToolError)(str(declined)) from None
    if (method, route) in [("POST", "task-list"), ("PATCH", "task-detail")]:
        _note_author(call, answer, is_new=method == "POST", only_pauses=given == {"paused": True})
    if mark := _mark_on(route, in_path, answer):
        call.provenance.mark, call.provenance.may_echo = call.provenance.mark or mark, True
    return answer


def _note_author(call: Call, answer: Mapping[str, Any], is_new: bool, only_pauses: bool) -> None:
    """A task that a person has approved is theirs. Any other is as exposed as the model that wrote it."""
    task = Task.objects.get(owner=call.principal, name=answer["name"])
    if is_new:
        note_origin(task, call.conversation)
    is_approved = call.attempt.run.events.filter(type="tool_approved", data__key=call.key).exists()
    if not (only_pauses or is_approved) and (mark := exposure.mark_of(call.conversation.pk)):
        exposure.replace(mark, task.pk, in_input=True)  # an older mark would not say that of the input


def _mark_on(route: str, in_path: Mapping[str, Any], answer: Any) -> exposure.Mark | None:
    """What another run, a task or a conversation holds is as exposed here as it is there."""
    rows = answer.get("results", [answer]) if isinstance(answer, dict) else []
    if route.startswith("run-"):
        ids = [in_path["pk"]] if "pk" in in_path else [row["id"] for row in rows]
        runs = Run.objects.filter(pk__in=ids).defer("result")
        by_subject = next((exposure.new_mark("a customer's run") for each in runs if each.subject), None)
        return exposure.mark_of_runs(runs) or by_subject
    if route.startswith("conversation-") and "pk" in in_path:
        return exposure.mark_of(in_path["pk"])
    return answer.get("exposed") if route == "task-detail" and isinstance(answer, dict) else None


def _picked(answer: Any, fields: Sequence[str]) -> Any:
    if isinstance(answer, dict) and answer.keys() == {"results", "next"}:
        rows = [_picked(row, fields) for row in answer["results"]]
        return {"results": rows, "cursor": cursor} if (cursor := cursor_after(answer)) else rows
    if isinstance(answer, dict) and fields:
        return {name: answer[name] for name in fields}
    return "Done." if answer == "" else answer
