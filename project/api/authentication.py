from typing import Any, cast

from django.contrib.auth.models import User
from django.http import HttpRequest
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from jobs.models import Run
from jobs.processes.tokens import run_of_token
from project.models import Token


class BearerAuthentication(BaseAuthentication):
    """`request.auth` is the run, for a run's token."""

    def authenticate(self, request: Request) -> tuple[User, Run | None] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if not scheme:
            return None
        if scheme.lower() != "bearer":
            raise AuthenticationFailed("Send the token as 'Authorization: Bearer TOKEN'.")
        if run := run_of_token(secret.strip()):
            _confine(request)
            return run.principal, run
        if user := Token.holder(secret.strip()):
            return user, None
        raise AuthenticationFailed("The token is not valid.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def _confine(request: Request) -> None:
    """Here rather than in a permission class, which a view could replace."""
    view = (request.parser_context or {})["view"]
    if request.method not in SAFE_METHODS and getattr(view, "action", "") not in getattr(
        view, "run_token_actions", ()
    ):
        raise PermissionDenied("A run's token can only read, set its state, and start its children.")


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def user_of(request: HttpRequest) -> User:
    """For views that admit nobody anonymous."""
    return cast("User", request.user)
