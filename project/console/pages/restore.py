"""The page on which a superuser sees what has been held since a restore, and releases it."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from jobs.models import Restore
from project.api.auth.authentication import user_of
from project.api.restore import MOST_LISTED, SuperusersOnly
from project.console.pages.base import Page, Record
from project.console.routes import Instruction, route
from project.console.site import site
from project.upkeep.release import Held, release


@admin.register(Restore, site=site)
class RestorePage(Record, Page):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return user_of(request).is_superuser

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False  # Home leads here, while there is something to release

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        self._require_superuser(request)
        shown = (held := Held.find()) and {
            "runs": held.runs.select_related("task", "proposal")[:MOST_LISTED],
            "proposals": held.proposals.select_related("run")[:MOST_LISTED],
            "tasks": held.tasks[:MOST_LISTED],
            "counts": held.counts(),
        }
        return self.show(request, "restore", title="Held since the restore", held=held, **shown or {})

    @route("POST", "release/")
    def release(self, request: HttpRequest) -> Instruction:
        self._require_superuser(request)
        release(discard := request.POST.get("discard") == "yes")
        messages.success(
            request, "Discarded. Schedules and channels are on again." if discard else "Released."
        )
        return {"go": reverse("nightcrew:index")}

    def _require_superuser(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied(SuperusersOnly.message)
