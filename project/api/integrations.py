"""MCP servers and notification targets, which an operator registers for others to use."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.services.trial import Trial, try_server
from jobs.kinds.notifications.sending import send_test
from jobs.models import McpServer, NotificationTarget
from jobs.outcomes import Failed
from jobs.rights import EFFECTS, HOST_PERMISSION
from jobs.worker.database import from_request
from project.api.auth.authentication import user_of
from project.api.auth.permissions import OperatorsOnly
from project.api.openapi.operations import extend_schema
from project.api.services import TrialSerializer
from project.api.support.fields import usernames
from project.api.support.filters import refuse_unknown_filters
from project.api.support.serializers import ResourceSerializer
from project.api.viewsets import NamedViewSet


def redirect_uri_of(server: McpServer) -> str:
    if not server.issuer:
        return ""
    from jobs.services.oauth.app import redirect_uri

    return redirect_uri(server.issuer)


def trial_of(server: McpServer, user: User) -> Trial:
    if not user.has_perm("jobs.change_mcpserver"):
        raise PermissionDenied("To test an MCP server takes the permission jobs.change_mcpserver.")
    if not server.editable_by(user):
        raise PermissionDenied(f"A server with argv needs the permission {HOST_PERMISSION}.")
    trial: Trial = from_request(try_server(server, user))
    return trial


def trial_of_target(target: NotificationTarget, user: User) -> Trial:
    if not user.has_perm("jobs.change_notificationtarget"):
        raise PermissionDenied("To test a target takes the permission jobs.change_notificationtarget.")
    try:
        send_test(target)
    except Failed as failure:
        return Trial(False, str(failure))
    return Trial(True, "A short message was sent.")


class McpToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    description = serializers.CharField(help_text="Its start.")
    effect = serializers.ChoiceField(EFFECTS)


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


class MayTest(OperatorsOnly):
    perms_map = {**OperatorsOnly.perms_map, "POST": OperatorsOnly.perms_map["PATCH"]}


class McpServerViewSet(NamedViewSet[McpServer]):
    queryset = McpServer.objects.prefetch_related("users")
    serializer_class = McpServerSerializer
    permission_classes = [OperatorsOnly]
    has_owners = False

    @extend_schema(request=None, responses=TrialSerializer)
    @action(detail=True, methods=["post"], permission_classes=[MayTest])
    def test(self, request: Request, name: str) -> Response:
        """Test a server. It connects and lists the tools, and calls none."""
        return Response(trial_of(self.get_object(), user_of(request))._asdict())

    @extend_schema(responses=McpToolSerializer(many=True), filters=False)
    @action(detail=True)
    def tools(self, request: Request, name: str) -> Response:
        """List the tools that the server had when a test or an agent last asked."""
        refuse_unknown_filters(request, [])
        return Response({"results": self.get_object().tools_for(user_of(request)) or [], "next": None})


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

    @extend_schema(request=None, responses=TrialSerializer)
    @action(detail=True, methods=["post"], permission_classes=[MayTest])
    def test(self, request: Request, name: str) -> Response:
        """Send a short message to a target."""
        return Response(trial_of_target(self.get_object(), user_of(request))._asdict())
