"""Recording that a user's tokens no longer work, and telling the user."""

import logging

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from jobs.conf import conf
from jobs.models import McpGrant

logger = logging.getLogger(__name__)

mcp_grant_lapsed = Signal()  # sent once for each lapse, with `mcp_grant=`, in the transaction that records it


def advice(problem: str) -> str:
    return f"{problem} Connect at {conf.link('nightcrew:jobs_mcpgrant_changelist')}"


@transaction.atomic
def note_lapse(mcp_grant: McpGrant, problem: str, missing_scopes: str = "") -> None:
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
