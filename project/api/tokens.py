from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from rest_framework import mixins, serializers, viewsets

from jobs.models.validators import validate_future
from project.api.auth.authentication import token_of, user_of
from project.api.auth.permissions import NoRuns
from project.api.support.fields import AwareDateTimeField, names
from project.api.support.serializers import ModelSerializer, Strict
from project.api.views import View
from project.api.viewsets import OwnerMixin
from project.models.tokens import Scope, Token

MAX_CHAIN = 20  # Django deletes a chain by recursion, so a very long one could not be revoked


class TokenSerializer(Strict, ModelSerializer[Token]):
    owner = serializers.CharField(source="user", read_only=True)
    expires_at = AwareDateTimeField(
        required=False,
        allow_null=True,
        validators=[validate_future],
        help_text="No later than the token that asks.",
    )
    scopes = serializers.ListField(
        child=serializers.ChoiceField(Scope.values),
        required=False,
        help_text="No more than those of the token that asks, which are also the default.",
    )
    agents = names()
    secret = serializers.SerializerMethodField(help_text="Only when it is made.")

    _secret: str | None = None

    class Meta:
        model = Token
        fields = [
            "id",
            "owner",
            "name",
            "scopes",
            "subject",
            "agents",
            "prefix",
            "secret",
            "made_by",
            "expires_at",
            "created_at",
        ]

    def get_secret(self, token: Token) -> str | None:
        return self._secret

    def create(self, validated_data: dict[str, Any]) -> Token:
        maker = token_of(self.context["request"])
        most = maker.scopes if maker else Scope.values
        token = Token(**{"scopes": most} | validated_data, made_by=maker)
        token.clean()
        if more := [each for each in token.scopes if each not in most]:
            raise PermissionDenied(f"A token cannot give a scope that it lacks: {', '.join(more)}.")
        if len(token.chain()) > MAX_CHAIN:
            raise PermissionDenied(f"A chain of tokens may be {MAX_CHAIN} long. Ask with an earlier one.")
        if maker and (latest := maker.expires_at):
            token.expires_at = validated_data.get("expires_at", latest)
            if token.expires_at is None or token.expires_at > latest:
                raise PermissionDenied(
                    f"A token cannot outlive its maker, which expires at {latest.isoformat()}."
                )
        self._secret = token.issue()
        return token


class TokenViewSet(
    OwnerMixin,
    View,
    mixins.CreateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.ReadOnlyModelViewSet[Token],
):
    """Deleting a token revokes it, and every token that was made with it."""

    queryset = Token.objects.none()
    serializer_class = TokenSerializer
    permission_classes = [NoRuns]
    unlimited_actions = ("list", "destroy")  # or whoever had stolen one could keep it from being revoked

    @property
    def owner(self) -> User:
        """Members cannot manage a service account's tokens, since a token would outlast their membership."""
        user, owner = user_of(self.request), super().owner
        if owner != user and not user.is_superuser:
            raise Http404("No such owner.")
        return owner

    def get_queryset(self) -> QuerySet[Token]:
        return Token.objects.filter(user=self.owner).select_related("user")

    def perform_create(self, serializer: Any) -> None:
        serializer.save(user=self.owner)
