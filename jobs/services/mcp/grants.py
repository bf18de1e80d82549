"""Whether a user is connected to an MCP server that takes OAuth."""

from django.contrib.auth import get_user_model

from jobs.models import McpGrant, McpServer
from jobs.outcomes import NOT_CONNECTED, Failed
from jobs.services.oauth.lapses import advice


class NotAuthorized(Failed):
    """A request had no token that the server takes, so it has not been carried out."""

    @property
    def needs_user(self) -> bool:
        return self.error["code"] == NOT_CONNECTED


def mcp_grant_for(server: McpServer, user_id: int) -> McpGrant | None:
    """Return the user's grant, or None if the server takes no OAuth. Raise if they have not connected."""
    if not server.oauth:
        return None
    mcp_grant = server.mcp_grants.select_related("user").filter(user=user_id).first()
    if mcp_grant is None:
        user = get_user_model()._default_manager.get(pk=user_id)
        raise NotAuthorized(NOT_CONNECTED, advice(f"{user} has not connected to the MCP server {server}."))
    return mcp_grant
