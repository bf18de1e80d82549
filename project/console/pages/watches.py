"""A task's watch, on its page: a look before saving, what it has found, and what it has set aside."""

import json
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from jobs.models import Task, WatchItem
from jobs.schemas import reason_of
from jobs.tasks.watching import items, looks
from project.api.auth.authentication import user_of
from project.api.support.serializers import whole_number
from project.api.watches import preview
from project.console.routes import find, route

LISTED, SET_ASIDE_LISTED = 10, 20


def watch_of(task: Task) -> dict[str, Any] | None:
    if not task.is_watching:
        return None
    Status = WatchItem.Status
    set_aside = task.items.filter(status=Status.SET_ASIDE)
    others = task.items.exclude(status__in=[Status.SET_ASIDE, Status.SKIPPED]).exclude(key="")
    listed = [*set_aside.order_by("-pk")[:SET_ASIDE_LISTED], *others.order_by("-pk")[:LISTED]]
    return {
        "checked_at": looks.checked_at(task),
        "waiting": items.pending(task.pk).count(),
        "set_aside": set_aside.count(),
        "items": [(item, _shown(item.data)) for item in listed],
    }


def _shown(data: Any) -> dict[str, Any]:
    rest = dict(data or {})
    title, diff = rest.pop("title", ""), rest.pop("diff") if isinstance(rest.get("diff"), str) else ""
    fields = [
        (name, each if isinstance(each, str) else json.dumps(each, ensure_ascii=False))
        for name, each in rest.items()
    ]
    return {"title": title, "diff": diff, "fields": fields}


class WatchPage:
    get_form: Any

    @route("POST", "look/")
    def look(self, request: HttpRequest) -> HttpResponse:
        """With the watch as the form has it, saved or not."""
        task = find(self, request, request.GET["task"]) if "task" in request.GET else None
        form = self.get_form(request, task, change=bool(task))(request.POST, instance=task)
        try:
            principal = _principal(form, user_of(request))
            found = preview(form["watch"].field.to_python(form["watch"].data) or {}, principal)
        except (ValidationError, PermissionDenied) as error:
            return render(request, "console/watch_look.html", {"problem": reason_of(error)})
        return render(request, "console/watch_look.html", {"found": list(map(_shown, found[::-1]))})

    @route("POST", "<uuid:pk>/retry-items/")
    def retry_items(self, request: HttpRequest, task: Task) -> None:
        task.require_editor(user_of(request))
        items.try_again(task, _chosen(request))

    @route("POST", "<uuid:pk>/dismiss-items/")
    def dismiss_items(self, request: HttpRequest, task: Task) -> None:
        task.require_editor(user_of(request))
        items.dismiss(task, _chosen(request))


def _chosen(request: HttpRequest) -> list[int] | None:
    """None stands for all."""
    chosen = request.POST.get("item")
    return [whole_number(chosen, "item", "Give an item's id.")] if chosen else None


def _principal(form: Any, user: User) -> User:
    """Whom the task would run as, if it were saved."""
    task = form.instance
    if "watch" not in form.fields:
        raise PermissionDenied("You may not change this task.")
    if task._state.adding:
        task.owner = (
            form["owner"].field.to_python(form["owner"].data) if "owner" in form.fields else None
        ) or user
    task.run_as = form["run_as"].field.to_python(form["run_as"].data)
    task.require_editor(user)
    principal: User = task.principal
    return principal
