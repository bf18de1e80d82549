"""What OAuth leaves behind: users' grants for MCP servers, and authorizations that are under way."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from django.conf import settings
from django.db import models
from django.utils import timezone

from jobs.db.secrets import Sealed
from jobs.rights import inside_run, within_reach

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class OAuthRecord(models.Model):
    """A value of the MCP SDK's, for one user and one server."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    sealed_value = models.TextField(editable=False)

    value = Sealed()

    class Meta:
        abstract = True


class McpGrantQuerySet(models.QuerySet["McpGrant"]):
    def needing(self, user: User) -> Self:
        """Filter to those that the user should connect again: their own, and their service accounts'."""
        own = self.filter(within_reach(inside_run(user), "user")).exclude(problem="")
        return own.select_related("server", "user").order_by("pk")


class McpGrant(OAuthRecord):
    """A user's tokens for an MCP server."""

    server = models.ForeignKey("McpServer", models.CASCADE, related_name="mcp_grants")
    problem = models.TextField(default="", help_text="Why its user has to connect again.")
    missing_scopes = models.TextField(default="", help_text="What the next connection also asks for.")
    connected_at = models.DateTimeField(default=timezone.now)

    objects = McpGrantQuerySet.as_manager()

    class Meta:
        verbose_name = "MCP grant"
        constraints = [models.UniqueConstraint(name="one_grant_a_user", fields=["server", "user"])]

    def __str__(self) -> str:
        return f"{self.server} for {self.user}"


class OAuthFlow(OAuthRecord):
    """An authorization that has been started, or the client that has been registered for it."""

    server = models.ForeignKey("McpServer", models.CASCADE, related_name="flows")
    key = models.CharField(max_length=128, unique=True)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        verbose_name = "OAuth flow"

    def __str__(self) -> str:
        return f"{self.server} for {self.user}"
