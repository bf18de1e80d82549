"""Connecting and disconnecting, for a request's thread. `session` is a secret of whoever has asked."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.utils import timezone
from mcp.client.oauth import OAuthApp, OAuthError

from jobs.models import McpServer
from jobs.outcomes import Failed, Refused
from jobs.services.mcp.oauth.app import app_for, in_words


def start(server: McpServer, user: User, session: str) -> tuple[str, str]:
    """Return the address at which the user gives consent, and the `state` that the callback will have."""
    _require_right(server, user)
    scopes = " ".join(server.mcp_grants.filter(user=user).values_list("missing_scopes", flat=True)).split()
    with _refusing(server):
        auth = _app(server, user).auth(server.url, user_id=str(user.pk))
        request = async_to_sync(auth.start_authorization)(session_id=session, additional_scopes=scopes)
    return request.url, request.state


def finish(server: McpServer, user: User, session: str, callback_url: str) -> None:
    _require_right(server, user)
    with _refusing(server):
        exchange = async_to_sync(_app(server, user).finish_authorization)
        if not exchange(callback_url, user_id=str(user.pk), session_id=session).repeated:
            server.mcp_grants.filter(user=user).update(
                problem="", missing_scopes="", connected_at=timezone.now()
            )


def disconnect(server: McpServer, user: User) -> bool:
    """Delete the user's tokens. Return whether the authorization server has also revoked them."""
    try:
        return async_to_sync(_app(server, user).auth(server.url, user_id=str(user.pk)).delete_tokens)()
    except (OAuthError, Failed):
        return False
    finally:
        server.mcp_grants.filter(user=user).delete()
        server.flows.filter(user=user).delete()


def _require_right(server: McpServer, user: User) -> None:
    if not server.usable_by(user):
        raise PermissionDenied(f"{user} may not use the MCP server {server}.")
    if not server.oauth:
        raise Refused(f"The MCP server {server} does not take OAuth.")


def _app(server: McpServer, user: User) -> OAuthApp:
    def in_requests_thread(work: Callable[[], Any]) -> Awaitable[Any]:
        return sync_to_async(work)()

    return app_for(server, user.pk, in_requests_thread)


@contextmanager
def _refusing(server: McpServer) -> Iterator[None]:
    try:
        yield
    except OAuthError as error:
        raise Refused(f"Cannot connect to {server}. {in_words(error)}") from None
