"""Access tokens for the services that have `oauth`."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from django.contrib.auth.models import User

from agents.catalog import NoEffect, TryLater
from jobs.models import McpGrant, Service
from jobs.outcomes import Failed
from jobs.services.oauth.lapses import advice, note_lapse, note_recovery
from jobs.worker.database import query

if TYPE_CHECKING:
    from mcp.client.oauth import OAuthError


async def access_token(service: Service, user: User, rejected: str = "") -> str:
    """Return a stored token, or a new one if that is about to expire or is the `rejected` one.

    Raise TryLater if the provider is away, and NoEffect if a person has to put something right.
    """
    account = await query(McpGrant.objects.of(service, user).first) if service.needs_consent else None
    if service.needs_consent and account is None:
        raise NoEffect(advice(f"{user} has not connected to the service {service}."))
    await asyncio.to_thread(import_module, "jobs.services.oauth.app")  # it takes a second
    from mcp.client.oauth import OAuthError

    from jobs.services.oauth.app import auth_for

    try:
        auth = auth_for(service, user.pk if account else None, query)
        if not (account and account.problem):
            return await auth.get_access_token(rejected_token=rejected or None)
        tokens = await auth.refresh()
    except Failed as error:
        raise NoEffect(str(error)) from None
    except OAuthError as error:
        raise await _refusal(service, user, account, error) from None
    await query(note_recovery, account)
    return tokens.access_token


async def _refusal(service: Service, user: User, account: McpGrant | None, error: "OAuthError") -> NoEffect:
    from mcp.client.oauth import OAuthUnavailableError

    from jobs.services.oauth.app import in_words, needs_user

    if error.reason in ("token_rejected", "new_token_rejected"):
        return NoEffect(f"{service} refuses even a new access token. Check the scopes of its OAuth settings.")
    if account and needs_user(error):
        problem = f"The connection of {user} to the service {service} has lapsed. {in_words(error)}"
        await query(note_lapse, account, problem)
        return NoEffect(advice(problem))
    problem = f"No access token for {service} could be obtained."
    if isinstance(error, OAuthUnavailableError) or error.reason == "refresh_keeps_failing":
        return TryLater(f"{problem}\n{in_words(error)}", error.retry_after)
    return NoEffect(f"{problem} {in_words(error)} Check its client ID, its client secret and its scopes.")
