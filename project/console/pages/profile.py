"""The page on which a user sets their own time zone."""

from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from agents.models import Profile
from agents.models.profile import set_zone
from project.api.auth.authentication import user_of
from project.console.forms.task import ZONES
from project.console.pages.base import OwnedPage, Record
from project.console.routes import Instruction, route
from project.console.site import site


def zone_form(request: HttpRequest) -> dict[str, Any]:
    return {"zones": ZONES, "profile": Profile.objects.filter(user=user_of(request)).first()}


@admin.register(Profile, site=site)
class ProfilePage(Record, OwnedPage):
    owner_path = "user"

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # or no user who has one could be deleted

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self.show(request, "zone", **zone_form(request))

    @route("POST", "set/")
    def set(self, request: HttpRequest) -> Instruction:
        user = user_of(request)
        change = set_zone(user.pk, request.POST.get("timezone", "").strip(), by=user)
        messages.success(request, " ".join([f"Your time zone is {change.zone}.", *change.in_words()]))
        return {"go": reverse("nightcrew:index")}
