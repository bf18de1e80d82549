"""`/mcp`: the API's authentication and throttle, in front of the SDK's transport."""

import json
import shlex
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.http import HttpResponseBase
from rest_framework.request import Request

from jobs.conf import conf
from project.api.auth.authentication import BearerAuthentication, token_of
from project.api.files import AcceptAnything
from project.api.views import View
from project.models.tokens import Scope
from project.protocols.caller import Caller


class McpView(View):
    authentication_classes = [BearerAuthentication]
    content_negotiation_class = AcceptAnything
    http_method_names = ["post"]  # GET and DELETE are for sessions, and there are none
    # The routes behind the tools confine each kind of token.
    action = "call"
    subject_actions = run_token_actions = (action,)

    def perform_authentication(self, request: Request) -> None:
        _require_own_origin(request)
        super().perform_authentication(request)

    def check_permissions(self, request: Request) -> None:
        """A client's model can often read its token, and could use that to approve its own proposals."""
        super().check_permissions(request)
        token = token_of(request)
        if token and not token.subject and {Scope.APPROVE, Scope.MANAGE} & set(token.scopes):
            program = "nightcrew" if conf.stand_alone else "manage.py"
            raise PermissionDenied(
                "An MCP client may not hold a token that can approve or manage. Make one for it with: "
                f"{program} token {shlex.quote(token.user.get_username())} --scopes read,run"
            )

    def check_throttles(self, request: Request) -> None:
        if not _is_abort(request.body):
            super().check_throttles(request)

    def post(self, request: Request) -> HttpResponseBase:
        from project.protocols.mcp import transport

        caller = Caller(request)
        connection.close()  # the tools use their own, and may wait for a minute
        return transport.respond(request, caller)


def _require_own_origin(request: Request) -> None:
    """Refuse a page of another site, also one whose name has been made to point here."""
    request.get_host()  # which checks ALLOWED_HOSTS
    public, origin = urlsplit(conf.public_url), request.headers.get("Origin")
    allowed = [f"{public.scheme}://{public.netloc}", *getattr(settings, "CORS_ALLOWED_ORIGINS", ())]
    if origin is not None and origin.lower() not in map(str.lower, allowed):
        raise PermissionDenied("Pages of that origin may not call this server. See NIGHTCREW_CORS_ORIGINS.")


def _is_abort(body: bytes) -> bool:
    """As in the API, aborting a run is never rate-limited."""
    try:
        message = json.loads(body)
        return (message["method"], message["params"]["name"]) == ("tools/call", "abort_run")
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
