"""A user's OAuth grants for MCP servers."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import Http404
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.models import McpGrant, McpServer
from project.api.auth.permissions import NoRuns
from project.api.openapi.operations import extend_schema
from project.api.support.serializers import DateTimeField, Strict
from project.api.views import View
from project.api.viewsets import OwnerMixin


@dataclass
class Standing:
    server: McpServer
    owner: User
    status: str = "disconnected"
    problem: str = ""
    connected_at: datetime | None = None


def servers_of(user: User) -> QuerySet[McpServer]:
    """Someone who may no longer use a server can still disconnect from it."""
    usable, granted = McpServer.objects.usable_by(user), McpGrant.objects.filter(user=user)
    is_theirs = Q(pk__in=usable.values("pk")) | Q(pk__in=granted.values("server"))
    servers: QuerySet[McpServer] = McpServer.objects.filter(is_theirs, oauth=True).order_by("name")
    return servers


def standings_of(user: User, servers: list[McpServer] | None = None) -> list[Standing]:
    mcp_grants = {each.server_id: each for each in McpGrant.objects.filter(user=user)}
    return [
        Standing(
            server,
            user,
            "lapsed" if mcp_grant.problem else "connected",
            mcp_grant.problem,
            mcp_grant.connected_at,
        )
        if (mcp_grant := mcp_grants.get(server.pk))
        else Standing(server, user)
        for server in (servers_of(user) if servers is None else servers)
    ]


class McpGrantSerializer(serializers.Serializer[Any]):
    server = serializers.CharField()
    owner = serializers.CharField()
    status = serializers.CharField(help_text="connected, lapsed or disconnected.")
    problem = serializers.CharField(help_text="Why it has lapsed.")
    connected_at = DateTimeField(allow_null=True)


class ConsentSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(help_text="Open it in a browser within 30 minutes.")


class CallbackSerializer(Strict):
    url = serializers.CharField(max_length=10_000, help_text="Where the browser was sent after consent.")


class McpGrantViewSet(OwnerMixin, View, viewsets.GenericViewSet[McpServer]):
    """Anyone who may use an MCP server that takes OAuth connects their own account to it."""

    queryset = McpServer.objects.all()
    serializer_class = McpGrantSerializer
    permission_classes = [NoRuns]
    lookup_field = "name"
    lookup_value_regex = "[^/]+"

    def get_queryset(self) -> QuerySet[McpServer]:
        return servers_of(self.owner)

    def list(self, request: Request) -> Response:
        """List the servers that you can connect to."""
        standings = standings_of(self.owner, list(self.paginate_queryset(self.get_queryset()) or ()))
        return self.get_paginated_response(McpGrantSerializer(standings, many=True).data)

    def retrieve(self, request: Request, name: str) -> Response:
        """See whether you are connected to a server."""
        return Response(McpGrantSerializer(standings_of(self.owner, [self.get_object()])[0]).data)

    @extend_schema(request=None, responses=ConsentSerializer)
    @action(detail=True, methods=["post"])
    def connect(self, request: Request, name: str) -> Response:
        """Start connecting to a server."""
        from jobs.services.mcp.oauth import connecting

        return Response({"url": connecting.start(self.get_object(), self.owner, _session(request))[0]})

    @extend_schema(request=CallbackSerializer)
    @action(detail=True, methods=["post"])
    def callback(self, request: Request, name: str) -> Response:
        """Finish connecting to a server. Only the token that has started it can."""
        from jobs.services.mcp.oauth import connecting

        server, url = self.get_object(), CallbackSerializer.read(request.data)["url"]
        connecting.finish(server, self.owner, _session(request), url)
        return self.retrieve(request, name)

    def destroy(self, request: Request, name: str) -> Response:
        """Disconnect from a server. The tokens are deleted and, where the server allows it, revoked."""
        from jobs.services.mcp.oauth import connecting

        if not (server := self.get_object()).mcp_grants.filter(user=self.owner).exists():
            raise Http404("There is no such grant.")
        connecting.disconnect(server, self.owner)
        return Response(status=204)


def _session(request: Any) -> str:
    return f"token {request.successful_authenticator.token.pk}"
