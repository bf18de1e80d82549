"""MCP servers and notification targets, which an operator registers for others to use."""

from typing import Any

from django.core.exceptions import PermissionDenied
from rest_framework import serializers

from jobs.models import McpServer, NotificationTarget
from jobs.rights import HOST_PERMISSION
from project.api.auth.permissions import OperatorsOnly
from project.api.support.fields import usernames
from project.api.support.serializers import ResourceSerializer
from project.api.viewsets import NamedViewSet


def redirect_uri_of(server: McpServer) -> str:
    if not server.issuer:
        return ""
    from jobs.services.oauth.app import redirect_uri

    return redirect_uri(server.issuer)


class McpServerSerializer(ResourceSerializer[McpServer]):
    users = usernames()
    secrets = serializers.JSONField(write_only=True, required=False)
    client_secret = serializers.CharField(write_only=True, required=False, allow_blank=True, max_length=4000)
    redirect_uri = serializers.SerializerMethodField(help_text="To register at the issuer, if one is given.")

    class Meta:
        model = McpServer
        fields = [
            *("name", "url", "argv", "secrets", "effects", "timeout", "everyone", "users", "created_at"),
            *("oauth", "scopes", "issuer", "published_issuer", "client_id", "client_secret", "redirect_uri"),
        ]

    def get_redirect_uri(self, server: McpServer) -> str:
        return redirect_uri_of(server)

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        user = self.context["request"].user
        before, after = self.instance or McpServer(), McpServer(argv=asked.get("argv"))
        if not (before.editable_by(user) and after.editable_by(user)):
            raise PermissionDenied(f"A server with argv needs the permission {HOST_PERMISSION}.")
        return asked


class McpServerViewSet(NamedViewSet[McpServer]):
    queryset = McpServer.objects.prefetch_related("users")
    serializer_class = McpServerSerializer
    permission_classes = [OperatorsOnly]
    has_owners = False


class NotificationTargetSerializer(ResourceSerializer[NotificationTarget]):
    users = usernames()
    url = serializers.CharField(write_only=True)

    class Meta:
        model = NotificationTarget
        fields = ["name", "url", "everyone", "users", "created_at"]


class NotificationTargetViewSet(NamedViewSet[NotificationTarget]):
    queryset = NotificationTarget.objects.prefetch_related("users")
    serializer_class = NotificationTargetSerializer
    permission_classes = [OperatorsOnly]
    has_owners = False
