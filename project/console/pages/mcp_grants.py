"""The page on which anyone connects their own accounts, and their service accounts, by OAuth."""

import secrets
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from jobs.conf import conf
from jobs.models import McpGrant, McpServer, Service, ServiceAccount
from jobs.models.oauth import Resource
from jobs.outcomes import Failed, Refused
from project.api.auth.authentication import user_of
from project.api.mcp_grants import standings_of
from project.api.support.filters import owner_named
from project.console.pages.base import OwnedPage, Record
from project.console.routes import Instruction, route
from project.console.site import site

FLOWS, MOST_FLOWS = "nightcrew_mcp_flows", 5  # in the session: [state, secret, resource, user, is_service]
NOT_STARTED_HERE = """Nothing has been connected, since this browser's session did not press Connect.

If it did, open the console at {} and try again.
If you started through the API, send this page's address to mcp-grants/SERVER/callback/,
or to service-grants/SERVICE/callback/.
Give the address to nobody else: it lets them use your account.
"""


@admin.register(McpGrant, site=site)
class McpGrantPage(Record, OwnedPage):
    owner_path = "user"
    fields = ["server", "service", "user", "problem", "connected_at"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # or no user or server that has one could be deleted

    def get_urls(self) -> list[URLPattern]:
        # Not behind the login, since a user of the API may have none.
        view = never_cache(require_GET(self.callback))
        return [path("callback/<str:issuer>/", view, name="mcp_callback"), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        user = user_of(request)
        accounts = ServiceAccount.objects.select_related("user").order_by("pk")
        users = [
            user,
            *(each.user for each in (accounts if user.is_superuser else accounts.filter(members=user))),
        ]
        standings = [each for whose in users for each in standings_of(whose)]
        return self.show(request, "mcp_grants", title="Connected accounts", standings=standings)

    @route("POST", "connect/<int:resource_id>/")
    def connect(self, request: HttpRequest, resource_id: int) -> Instruction:
        from jobs.services.oauth import connecting

        choice, secret = _choice(request, resource_id), secrets.token_hex()
        address, state = connecting.start(*_chosen(request, *choice), secret)
        flow = [state, secret, *choice]
        request.session[FLOWS] = [*request.session.get(FLOWS, []), flow][-MOST_FLOWS:]
        return {"go": address}

    def callback(self, request: HttpRequest, issuer: str) -> HttpResponse:
        flows = request.session.get(FLOWS, []) if site.has_permission(request) else []
        for state, *flow in flows:
            if state == request.GET.get("state"):
                _finish(request, *flow)
                return HttpResponseRedirect(reverse("nightcrew:jobs_mcpgrant_changelist"))
        return HttpResponse(NOT_STARTED_HERE.format(conf.public_url), "text/plain", status=400)

    @route("POST", "disconnect/<int:resource_id>/")
    def disconnect(self, request: HttpRequest, resource_id: int) -> Instruction:
        from jobs.services.oauth import connecting

        resource, user = _chosen(request, *_choice(request, resource_id))
        if not McpGrant.objects.of(resource, user).exists():
            raise Http404("There is no such grant.")
        rest = (
            "" if connecting.disconnect(resource, user) else " To revoke the grant too, go to its own site."
        )
        messages.success(request, f"{user} is disconnected from {resource}.{rest}")
        return {"go": reverse("nightcrew:jobs_mcpgrant_changelist")}


def _choice(request: HttpRequest, resource_id: int) -> tuple[int, str, bool]:
    return resource_id, request.POST.get("owner", ""), "service" in request.GET


def _chosen(request: HttpRequest, pk: int, owner: str, is_service: bool = False) -> tuple[Resource, User]:
    user = owner_named(owner, user_of(request))
    resources: Any = Service.objects.named_for(user) if is_service else McpServer
    return get_object_or_404(resources, pk=pk), user


def _finish(request: HttpRequest, secret: str, *choice: Any) -> None:
    from jobs.services.oauth import connecting

    try:
        resource, user = _chosen(request, *choice)
        connecting.finish(resource, user, secret, request.build_absolute_uri())
        messages.success(request, f"{user} is connected to {resource}.")
    except (Refused, Failed, PermissionDenied, Http404) as error:
        messages.error(request, str(error))
