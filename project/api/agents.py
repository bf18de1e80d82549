from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from rest_framework import serializers
from rest_framework.permissions import SAFE_METHODS

from agents.models import Agent
from project.api.authentication import user_of
from project.api.named import NamedViewSet
from project.api.parsing import Thing

NEEDS_PERMISSION = "Making or changing a shared agent needs the permission agents.share_agent."


class AgentSerializer(Thing[Agent]):
    owner = serializers.CharField(read_only=True, allow_null=True)
    shared = serializers.BooleanField(required=False)
    model = serializers.CharField(max_length=200, required=False, allow_blank=True, allow_null=True)
    fallback = serializers.CharField(max_length=200, required=False, allow_blank=True, allow_null=True)

    class Meta:
        model = Agent
        fields = [
            *("name", "owner", "shared", "instructions", "tools", "limits", "context_tokens", "toon"),
            *("model", "fallback", "effort", "temperature", "max_output_tokens", "created_at"),
        ]
        extra_kwargs = {"instructions": {"trim_whitespace": False}}


class AgentViewSet(NamedViewSet[Agent]):
    queryset = Agent.objects.none()
    serializer_class = AgentSerializer

    def get_queryset(self) -> QuerySet[Agent]:
        return Agent.objects.usable_by(self.owner).select_related(
            "owner", "connection", "fallback_connection"
        )

    def get_object(self) -> Agent:
        agent = Agent.objects.named(self.kwargs["name"], self.owner)
        if agent is None:
            raise Http404("No such agent.")
        if self.request.method not in SAFE_METHODS and not agent.editable_by(user_of(self.request)):
            raise PermissionDenied(NEEDS_PERMISSION)
        return agent

    def perform_create(self, serializer: Any) -> None:
        shared = serializer.validated_data.pop(
            "shared", bool(serializer.instance and serializer.instance.shared)
        )
        if shared and not Agent().editable_by(user_of(self.request)):
            raise PermissionDenied(NEEDS_PERMISSION)
        serializer.save(owner=None if shared else self.owner)

    perform_update = perform_create
