"""A user's OAuth grants for MCP servers and services."""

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

from jobs.models import McpGrant, McpServer, Service
from jobs.models.oauth import Resource
from project.api.auth.permissions import NoRuns
from project.api.openapi.operations import extend_schema
from project.api.support.serializers import DateTimeField, Strict
from project.api.views import View
from project.api.viewsets import OwnerMixin


@dataclass
class Standing:
    resource: Resource
    owner: User
    status: str = "disconnected"
    problem: str = ""
    connected_at: datetime | None = None

    @property
    def query(self) -> str:
        """For the console's buttons, whose addresses hold only an id."""
        return "?service" if isinstance(self.resource, Service) else ""


def servers_of(user: User) -> QuerySet[McpServer]:
    return _usable_or_connected(McpServer.objects.filter(oauth=True), "server", user)


def services_of(user: User) -> QuerySet[Service]:
    services = Service.objects.named_for(user).filter(oauth_settings__has_key="authorize_url")
    return _usable_or_connected(services, "service", user)


def _usable_or_connected(resources: Any, column: str, user: User) -> QuerySet[Any]:
    """Someone who may no longer use one can still disconnect from it."""
    usable, granted = resources.usable_by(user), McpGrant.objects.filter(user=user)
    is_theirs = Q(pk__in=usable.values("pk")) | Q(pk__in=granted.values(column))
    theirs: QuerySet[Any] = resources.filter(is_theirs).order_by("name")
    return theirs


def standings_of(user: User, resources: list[Resource] | None = None) -> list[Standing]:
    if resources is None:
        resources = [*servers_of(user), *services_of(user)]
    own = McpGrant.objects.filter(user=user).select_related("server", "service")
    mcp_grants = {each.resource: each for each in own}
    return [
        Standing(
            resource,
            user,
            "lapsed" if mcp_grant.problem else "connected",
            mcp_grant.problem,
            mcp_grant.connected_at,
        )
        if (mcp_grant := mcp_grants.get(resource))
        else Standing(resource, user)
        for resource in resources
    ]


class StandingSerializer(serializers.Serializer[Any]):
    owner = serializers.CharField()
    status = serializers.CharField(help_text="connected, lapsed or disconnected.")
    problem = serializers.CharField(help_text="Why it has lapsed.")
    connected_at = DateTimeField(allow_null=True)


class McpGrantSerializer(StandingSerializer):
    server = serializers.CharField(source="resource")


class ServiceGrantSerializer(StandingSerializer):
    service = serializers.CharField(source="resource")


class ConsentSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(help_text="Open it in a browser within 30 minutes.")


class CallbackSerializer(Strict):
    url = serializers.CharField(max_length=10_000, help_text="Where the browser was sent after consent.")


class McpGrantViewSet(OwnerMixin, View, viewsets.GenericViewSet[Any]):
    """Anyone who may use an MCP server that takes OAuth connects their own account to it."""

    queryset: Any = McpServer.objects.all()
    serializer_class: Any = McpGrantSerializer
    permission_classes = [NoRuns]
    lookup_field = "name"
    lookup_value_regex = "[^/]+"

    def get_queryset(self) -> QuerySet[Any]:
        return servers_of(self.owner)

    def list(self, request: Request) -> Response:
        """List what you can connect to."""
        standings = standings_of(self.owner, list(self.paginate_queryset(self.get_queryset()) or ()))
        return self.get_paginated_response(self.get_serializer(standings, many=True).data)

    def retrieve(self, request: Request, name: str) -> Response:
        """See whether you are connected."""
        return Response(self.get_serializer(standings_of(self.owner, [self.get_object()])[0]).data)

    @extend_schema(request=None, responses=ConsentSerializer)
    @action(detail=True, methods=["post"])
    def connect(self, request: Request, name: str) -> Response:
        """Start connecting."""
        from jobs.services.oauth import connecting

        return Response({"url": connecting.start(self.get_object(), self.owner, _session(request))[0]})

    @extend_schema(request=CallbackSerializer)
    @action(detail=True, methods=["post"])
    def callback(self, request: Request, name: str) -> Response:
        """Finish connecting. Only the token that has started it can."""
        from jobs.services.oauth import connecting

        server, url = self.get_object(), CallbackSerializer.read(request.data)["url"]
        connecting.finish(server, self.owner, _session(request), url)
        return self.retrieve(request, name)

    def destroy(self, request: Request, name: str) -> Response:
        """Disconnect. The tokens are deleted and, where the server allows it, revoked."""
        from jobs.services.oauth import connecting

        if not McpGrant.objects.of(server := self.get_object(), self.owner).exists():
            raise Http404("There is no such grant.")
        connecting.disconnect(server, self.owner)
        return Response(status=204)


class ServiceGrantViewSet(McpGrantViewSet):
    """Anyone who may use a service whose `oauth` has an `authorize_url` connects their own account to it."""

    queryset = Service.objects.all()
    serializer_class = ServiceGrantSerializer

    def get_queryset(self) -> QuerySet[Service]:
        return services_of(self.owner)


def _session(request: Any) -> str:
    return f"token {request.successful_authenticator.token.pk}"
