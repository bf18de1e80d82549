"""An HTTP client that sends a user's access token to their server, and tells a lapse from an outage."""

import json
from typing import Any

import httpx2
from mcp.client.oauth import OAuthError

from jobs.models import McpGrant
from jobs.outcomes import NOT_CONNECTED
from jobs.services.mcp.grants import NotAuthorized
from jobs.services.oauth.app import auth_for, in_words, needs_user
from jobs.services.oauth.lapses import advice, note_lapse, note_recovery
from jobs.text.storable import storable
from jobs.worker.database import query

MOST_SCOPES = 50


class _Refusal(NotAuthorized, OAuthError):
    """The SDK passes only its own kind of error on to the one request, and keeps the session open."""


class AuthorizedClient(httpx2.AsyncClient):
    def __init__(self, mcp_grant: McpGrant, **options: Any) -> None:
        super().__init__(auth=auth_for(mcp_grant.resource, mcp_grant.user_id, query), **options)
        self.mcp_grant = mcp_grant

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method != "POST":  # the session's own stream, or its end. No run waits for those
            return await super().send(request, **options)
        try:
            response = await super().send(request, **options)
        except OAuthError as error:
            raise await self._refusal(error) from None
        if self.mcp_grant.problem and response.is_success and _is_call(request):
            await query(note_recovery, self.mcp_grant)
        return response

    async def _refusal(self, error: OAuthError) -> _Refusal:
        mcp_grant = self.mcp_grant
        if not needs_user(error):
            return _Refusal(
                "mcp", f"{mcp_grant.server}: No access token could be obtained. {in_words(error)}"
            )
        scopes = _missing_scopes(error)
        state = "lacks a scope" if error.reason == "insufficient_scope" else "has lapsed"
        problem = (
            f"The grant of {mcp_grant.user} for the MCP server {mcp_grant.server} {state}. {in_words(error)}"
        )
        await query(note_lapse, mcp_grant, problem, scopes)
        return _Refusal(NOT_CONNECTED, advice(problem))


def _missing_scopes(error: OAuthError) -> str:
    challenge = getattr(error, "challenge", None)
    scopes = challenge.scopes if challenge and challenge.insufficient_scope else ()
    return storable(" ".join(scopes[:MOST_SCOPES]))


def _is_call(request: httpx2.Request) -> bool:
    """Some servers let anyone list their tools."""
    return bool(json.loads(request.content).get("method") == "tools/call")
