"""The revisions of an agent or a task: listing, comparing and restoring them, and refusing a stale form."""

import difflib
from contextlib import AbstractContextManager
from types import SimpleNamespace
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse

from jobs.db.guard import locked, retry_if_busy
from jobs.models import Revision
from jobs.models.revision import Revised, revising
from jobs.outcomes import Refused
from project.api.revisions import restoring
from project.api.support.serializers import whole_number
from project.console.pages.base import Page
from project.console.routes import Instruction, go_to, route
from project.console.text import as_text

LISTED = 100
TONES = {"+": "added", "-": "removed"}


class RevisedPage(Page):
    change_form_before_template = "console/revision_field.html"
    serializer_class: Any

    def saving(self, request: HttpRequest) -> AbstractContextManager[object]:
        return revising(by=request.user)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change and (seen := request.POST.get("revision")):
            with locked(obj.guard):  # which is held until the form's transaction ends
                _require_fresh(request, obj, whole_number(seen, "revision"))
        obj.save()

    @route("GET", "<str:pk>/revisions/")
    def revisions(self, request: HttpRequest, instance: Revised) -> HttpResponse:
        revisions = self._revisions(request, instance)
        new = _chosen(request, "to", revisions) or revisions[0]
        old = _chosen(request, "from", revisions) or revisions.filter(revision__lt=new.revision).first()
        listed = revisions.filter(revision__lte=new.revision + LISTED // 2).defer("value")[:LISTED]
        changes = differences(old.value if old else {}, new.value)
        return self.show(
            request, "revisions", original=instance, revisions=listed, old=old, new=new, changes=changes
        )

    @route("POST", "<str:pk>/restore/")
    def restore(self, request: HttpRequest, instance: Any) -> Instruction:
        self._revisions(request, instance)
        number = whole_number(request.POST.get("revision", ""), "revision")
        shown, left_out = retry_if_busy(self._restore, request, instance, number)
        self.after_restoring(request, shown)
        messages.success(request, f"Restored revision {number} of {instance}.")
        if left_out:
            messages.warning(request, f"What no longer exists was left out: {', '.join(left_out)}.")
        return go_to(instance)

    def after_restoring(self, request: HttpRequest, shown: dict[str, Any]) -> None:
        """`shown` is what the API would have answered, which may hold something that is shown only once."""

    def _restore(self, request: HttpRequest, instance: Any, number: int) -> Any:
        with locked(instance.guard), revising(by=request.user):
            instance.refresh_from_db()
            context = {"view": SimpleNamespace(owner=instance.owner)}
            serializer, left_out = restoring(self.serializer_class, instance, number, context)
            serializer.save()
            return serializer.data, left_out

    def _revisions(self, request: HttpRequest, instance: Revised) -> Any:
        if not self.has_change_permission(request, instance):
            raise PermissionDenied("Only those who may change it can see its revisions.")
        return instance.revisions()


def _chosen(request: HttpRequest, name: str, revisions: Any) -> Any:
    if name not in request.GET:
        return None
    if found := revisions.filter(revision=min(whole_number(request.GET[name], name), 2**31 - 1)).first():
        return found
    raise Http404("There is no such revision.")


def _require_fresh(request: HttpRequest, instance: Revised, seen: int) -> None:
    latest = instance.revisions()[0]
    if latest.revision == seen:
        return
    then = instance.revisions().filter(revision=min(seen, latest.revision)).first() or Revision(value={})
    changed = ", ".join(name for name, _ in differences(then.value, latest.value)) or "nothing in the end"
    request.POST = request.POST.copy()  # type: ignore[assignment]
    request.POST["revision"] = str(latest.revision)  # type: ignore[misc]
    raise Refused(
        f"{latest.by or 'Someone'} has saved {instance} since you opened it, and changed {changed}. "
        "Nothing was saved, and what you typed is still here. "
        "If you save again, this form replaces their version, which stays in the revisions."
    )


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[tuple[str, list[tuple[str, str]]]]:
    """For each field that differs, its lines, each with a tone."""
    before, after = _fields(old), _fields(new)
    return [
        (name, _lines(before.get(name, ""), after.get(name, "")))
        for name in sorted(before | after)
        if before.get(name, "") != after.get(name, "")
    ]


def _fields(value: dict[str, Any]) -> dict[str, str]:
    """A task's input is taken apart, so that its prompt is compared as text."""
    parts = {f"input.{name}": each for name, each in value.get("input", {}).items()}
    whole = {name: each for name, each in value.items() if name != "input"} | parts
    return {name: as_text(each) for name, each in whole.items() if each is not None}


def _lines(before: str, after: str) -> list[tuple[str, str]]:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[3:]
    return [(TONES.get(line[0], ""), "…" if line[0] == "@" else f"{line[0]} {line[1:]}") for line in lines]
