"""What OAuth leaves behind: users' tokens for MCP servers and services, and unfinished authorizations."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.db import models
from django.utils import timezone

from jobs.db.secrets import Sealed
from jobs.models.access import McpServer
from jobs.models.service import Service
from jobs.rights import inside_run, within_reach

if TYPE_CHECKING:
    from django.contrib.auth.models import User

Resource = McpServer | Service  # what a token opens


def column_of(resource: Resource) -> dict[str, Resource]:
    return {"service" if isinstance(resource, Service) else "server": resource}


class OAuthRecord(models.Model):
    """A value of the MCP SDK's, for either an MCP `server` or a `service`."""

    sealed_value = models.TextField(editable=False)

    value = Sealed()

    class Meta:
        abstract = True

    def __str__(self: Any) -> str:
        return f"{self.resource} for {self.user}"

    @property
    def resource(self: Any) -> Resource:
        resource: Resource = self.server or self.service
        return resource


class McpGrantQuerySet(models.QuerySet["McpGrant"]):
    def of(self, resource: Resource, user: User) -> Self:
        return self.filter(**column_of(resource), user=user)

    def needing(self, user: User) -> Self:
        """Filter to those that the user should connect again: their own, and their service accounts'."""
        own = self.filter(within_reach(inside_run(user), "user")).exclude(problem="")
        return own.select_related("server", "service", "user").order_by("pk")


class McpGrant(OAuthRecord):
    """A user's tokens for an MCP server or a service."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    server = models.ForeignKey(McpServer, models.CASCADE, null=True, related_name="mcp_grants")
    service = models.ForeignKey(Service, models.CASCADE, null=True, related_name="accounts")
    problem = models.TextField(default="", help_text="Why its user has to connect again.")
    missing_scopes = models.TextField(default="", help_text="What the next connection also asks for.")
    connected_at = models.DateTimeField(default=timezone.now)
    listed_tools = models.JSONField(
        null=True, editable=False, help_text="Those that the server gave the user."
    )

    objects = McpGrantQuerySet.as_manager()

    class Meta:
        verbose_name = "MCP grant"
        constraints = [
            models.UniqueConstraint(name="one_grant_a_user", fields=["server", "user"]),
            models.UniqueConstraint(name="one_account_a_user", fields=["service", "user"]),
        ]


class OAuthFlow(OAuthRecord):
    """An authorization that has been started, the client registered for it, or client credentials' token."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    server = models.ForeignKey(McpServer, models.CASCADE, null=True, related_name="flows")
    service = models.ForeignKey(Service, models.CASCADE, null=True, related_name="flows")
    key = models.CharField(max_length=128, unique=True)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        verbose_name = "OAuth flow"
