from typing import Any, cast

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from jobs.rights import within_reach
from jobs.schemas import field_errors
from project.api.auth.authentication import user_of
from project.api.auth.permissions import NoRuns, OperatorsOnly
from project.api.openapi.operations import extend_schema
from project.api.support.fields import usernames
from project.api.support.pagination import ORDER_PARAMETER, oldest_first
from project.api.support.serializers import DateTimeField, ModelSerializer, ResourceSerializer
from project.api.viewsets import NamedViewSet
from project.models import Channel, Pairing


class ChannelSerializer(ResourceSerializer[Channel]):
    agent = serializers.CharField()
    users = usernames()
    secrets = serializers.JSONField(write_only=True, help_text="token and, for Slack, app_token.")
    bot = serializers.CharField(read_only=True, help_text="Its name on the service, once it has connected.")
    problem = serializers.CharField(read_only=True, help_text="Why it is not listening. Empty if it is.")

    class Meta:
        model = Channel
        fields = [
            *("name", "kind", "agent", "secrets", "base_url", "enabled", "everyone", "users"),
            *("bot", "problem", "created_at"),
        ]

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        if "agent" in asked:
            with field_errors("agent"):
                asked["agent"] = Agent.objects.require(asked["agent"], user_of(self.context["request"]))
        if asked.keys() & {"agent", "everyone", "users"}:
            stored = self.instance if isinstance(self.instance, Channel) else None
            Channel.require_agent_for(
                asked.get("agent") or cast("Channel", stored).agent,
                asked.get("everyone", stored.everyone if stored else True),
                asked.get("users", stored.users.all() if stored else []),
            )
        return asked


class PairingSerializer(ModelSerializer[Pairing]):
    user = serializers.CharField()

    class Meta:
        model = Pairing
        fields = ["id", "user", "account", "label", "created_at"]


class CodeSerializer(serializers.Serializer[Pairing]):
    code = serializers.CharField(help_text="Send `/pair CODE` to the bot, in private.")
    expires_at = DateTimeField()


class ChannelViewSet(NamedViewSet[Channel]):
    """Operators manage channels. Anyone who may use one can pair with it."""

    queryset = Channel.objects.select_related("agent", "listener").prefetch_related("users")
    serializer_class = ChannelSerializer
    has_owners = False

    def get_permissions(self) -> Any:
        is_own = self.action in ("pairings", "pair", "unpair")
        return [NoRuns()] if is_own else [NoRuns(), OperatorsOnly()]

    def _pairings(self) -> QuerySet[Pairing]:
        own = self.get_object().pairings.paired().filter(within_reach(user_of(self.request), "user"))
        return own.select_related("user")

    @extend_schema(responses=PairingSerializer(many=True), parameters=[ORDER_PARAMETER], filters=False)
    @action(detail=True)
    def pairings(self, request: Request, name: str) -> Response:
        """List your accounts that are paired with it."""
        return oldest_first(request, self._pairings(), "id", PairingSerializer)

    @extend_schema(request=None, responses={201: CodeSerializer})
    @pairings.mapping.post
    def pair(self, request: Request, name: str) -> Response:
        """Get a code that pairs one account as you. It lasts 15 minutes."""
        return Response(CodeSerializer(self.get_object().new_code(user_of(request))).data, status=201)

    @extend_schema(responses={204: None})
    def unpair(self, request: Request, name: str, pk: int) -> Response:
        """Make a paired account a stranger again. Its conversations stay."""
        get_object_or_404(self._pairings(), pk=pk).delete()
        return Response(status=204)
