"""Whether a user is connected to an MCP server that takes OAuth, and telling them when they no longer are."""

import logging

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from jobs.conf import conf
from jobs.models import McpGrant, McpServer
from jobs.outcomes import NOT_CONNECTED, Failed

logger = logging.getLogger(__name__)

mcp_grant_lapsed = Signal()  # sent once for each lapse, with `mcp_grant=`, in the transaction that records it


class NotAuthorized(Failed):
    """A request had no token that the server takes, so it has not been carried out."""

    @property
    def needs_user(self) -> bool:
        return self.error["code"] == NOT_CONNECTED


def advice(problem: str) -> str:
    return f"{problem} Connect at {conf.link('nightcrew:jobs_mcpgrant_changelist')}"


def mcp_grant_for(server: McpServer, user_id: int) -> McpGrant | None:
    """Return the user's grant, or None if the server takes no OAuth. Raise if they have not connected."""
    if not server.oauth:
        return None
    mcp_grant = server.mcp_grants.select_related("user").filter(user=user_id).first()
    if mcp_grant is None:
        user = get_user_model()._default_manager.get(pk=user_id)
        raise NotAuthorized(NOT_CONNECTED, advice(f"{user} has not connected to the MCP server {server}."))
    return mcp_grant


@transaction.atomic
def note_lapse(mcp_grant: McpGrant, problem: str, missing_scopes: str) -> None:
    stored = _unless_reconnected(mcp_grant)
    if missing_scopes:
        stored.update(
            missing_scopes=" ".join(dict.fromkeys(f"{mcp_grant.missing_scopes} {missing_scopes}".split()))
        )
    if stored.filter(problem="").update(problem=problem):
        logger.warning("%s", problem)
        mcp_grant_lapsed.send(McpGrant, mcp_grant=stored.get())
    else:
        stored.update(problem=problem)


def note_recovery(mcp_grant: McpGrant) -> None:
    """A server may refuse good tokens for a while. A call that works says nothing of other scopes, though."""
    _unless_reconnected(mcp_grant).filter(missing_scopes="").update(problem="")


def _unless_reconnected(mcp_grant: McpGrant) -> QuerySet[McpGrant]:
    return McpGrant.objects.filter(pk=mcp_grant.pk, connected_at=mcp_grant.connected_at)
