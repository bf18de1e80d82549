"""Connecting and disconnecting, for a request's thread. `session` is a secret of whoever has asked."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.utils import timezone
from mcp.client.oauth import OAuthError, UserAuth

from jobs.models import McpGrant, OAuthFlow
from jobs.models.oauth import Resource, column_of
from jobs.outcomes import Failed, Refused
from jobs.services.oauth.app import auth_for, in_words


def start(resource: Resource, user: User, session: str) -> tuple[str, str]:
    """Return the address at which the user gives consent, and the `state` that the callback will have."""
    _require_right(resource, user)
    scopes = " ".join(McpGrant.objects.of(resource, user).values_list("missing_scopes", flat=True)).split()
    with _refusing(resource):
        begin = async_to_sync(_auth(resource, user).start_authorization)
        request = begin(session_id=session, additional_scopes=scopes)
    return request.url, request.state


def finish(resource: Resource, user: User, session: str, callback_url: str) -> None:
    _require_right(resource, user)
    with _refusing(resource):
        exchange = async_to_sync(_auth(resource, user).finish_authorization)
        if not exchange(callback_url, session_id=session).repeated:
            McpGrant.objects.of(resource, user).update(
                problem="", missing_scopes="", connected_at=timezone.now()
            )


def disconnect(resource: Resource, user: User) -> bool:
    """Delete the user's tokens. Return whether the authorization server has also revoked them."""
    try:
        return async_to_sync(_auth(resource, user).delete_tokens)()
    except (OAuthError, Failed):
        return False
    finally:
        McpGrant.objects.of(resource, user).delete()
        OAuthFlow.objects.filter(**column_of(resource), user=user).delete()


def _require_right(resource: Resource, user: User) -> None:
    if not resource.usable_by(user):
        raise PermissionDenied(f"{user} may not use the {resource._meta.verbose_name} {resource}.")
    if not resource.needs_consent:
        raise Refused(f"The {resource._meta.verbose_name} {resource} does not take OAuth from its users.")


def _auth(resource: Resource, user: User) -> UserAuth:
    def in_requests_thread(work: Callable[[], Any]) -> Awaitable[Any]:
        return sync_to_async(work)()

    return auth_for(resource, user.pk, in_requests_thread)


@contextmanager
def _refusing(resource: Resource) -> Iterator[None]:
    try:
        yield
    except OAuthError as error:
        raise Refused(f"Cannot connect to {resource}. {in_words(error)}") from None
