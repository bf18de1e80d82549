"""The page on which anyone connects their own accounts, and their service accounts, to MCP servers."""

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
from jobs.models import McpGrant, McpServer, ServiceAccount
from jobs.outcomes import Failed, Refused
from project.api.auth.authentication import user_of
from project.api.mcp_grants import standings_of
from project.api.support.filters import owner_named
from project.console.pages.base import OwnedPage, Record
from project.console.routes import Instruction, route
from project.console.site import site

FLOWS, MOST_FLOWS = "nightcrew_mcp_flows", 5  # in the session: [state, secret, server, user]
NOT_STARTED_HERE = """Nothing has been connected, since this browser's session did not press Connect.

If it did, open the console at {} and try again.
If you started through the API, send this page's address to mcp-grants/SERVER/callback/.
Give the address to nobody else: it lets them use your account.
"""


@admin.register(McpGrant, site=site)
class McpGrantPage(Record, OwnedPage):
    owner_path = "user"
    fields = ["server", "user", "problem", "connected_at"]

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

    @route("POST", "connect/<int:server_id>/")
    def connect(self, request: HttpRequest, server_id: int) -> Instruction:
        from jobs.services.mcp.oauth import connecting

        (server, user), secret = (
            _chosen(request, server_id, request.POST.get("owner", "")),
            secrets.token_hex(),
        )
        address, state = connecting.start(server, user, secret)
        flow = [state, secret, server.pk, user.get_username()]
        request.session[FLOWS] = [*request.session.get(FLOWS, []), flow][-MOST_FLOWS:]
        return {"go": address}

    def callback(self, request: HttpRequest, issuer: str) -> HttpResponse:
        flows = request.session.get(FLOWS, []) if site.has_permission(request) else []
        for state, *flow in flows:
            if state == request.GET.get("state"):
                _finish(request, *flow)
                return HttpResponseRedirect(reverse("nightcrew:jobs_mcpgrant_changelist"))
        return HttpResponse(NOT_STARTED_HERE.format(conf.public_url), "text/plain", status=400)

    @route("POST", "disconnect/<int:server_id>/")
    def disconnect(self, request: HttpRequest, server_id: int) -> Instruction:
        from jobs.services.mcp.oauth import connecting

        server, user = _chosen(request, server_id, request.POST.get("owner", ""))
        if not server.mcp_grants.filter(user=user).exists():
            raise Http404("There is no such grant.")
        rest = "" if connecting.disconnect(server, user) else " To revoke the grant too, go to its own site."
        messages.success(request, f"{user} is disconnected from {server}.{rest}")
        return {"go": reverse("nightcrew:jobs_mcpgrant_changelist")}


def _chosen(request: HttpRequest, server_id: int, owner: str) -> tuple[McpServer, User]:
    return get_object_or_404(McpServer, pk=server_id), owner_named(owner, user_of(request))


def _finish(request: HttpRequest, secret: str, server_id: int, owner: str) -> None:
    from jobs.services.mcp.oauth import connecting

    try:
        server, user = _chosen(request, server_id, owner)
        connecting.finish(server, user, secret, request.build_absolute_uri())
        messages.success(request, f"{user} is connected to {server}.")
    except (Refused, Failed, PermissionDenied, Http404) as error:
        messages.error(request, str(error))
