from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from agents import catalog
from agents.llm.selection import first_connection, model_of
from agents.models import Connection, RoleModel
from agents.models.connection import validate_key
from project.api.auth.permissions import OperatorsOnly
from project.api.support.filters import refuse_unknown_filters
from project.api.support.serializers import ResourceSerializer
from project.api.views import View
from project.api.viewsets import METHODS, NamedViewSet


class ConnectionSerializer(ResourceSerializer[Connection]):
    api_key = serializers.CharField(
        write_only=True, required=False, allow_blank=True, validators=[validate_key]
    )
    has_key = serializers.BooleanField(read_only=True)
    headers = serializers.JSONField(
        write_only=True, required=False, help_text="Sent with every request. They are kept as the key is."
    )
    has_headers = serializers.BooleanField(source="sealed_headers_json", read_only=True)
    url = serializers.CharField(read_only=True, help_text="The address in use.")

    class Meta:
        model = Connection
        fields = [
            "name",
            "protocol",
            "base_url",
            "url",
            "api_key",
            "has_key",
            "headers",
            "has_headers",
            "default_model",
            "transcription_model",
            "allowed_models",
            "prices",
            "max_calls",
            "created_at",
        ]

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        """Sending back what was read does not fix a protocol that was left open."""
        stored = self.instance
        is_in_place = (
            stored and not stored.protocol and asked.get("base_url", stored.base_url) == stored.base_url
        )
        if stored and is_in_place and asked.get("protocol") == stored.protocol_in_use:
            del asked["protocol"]
        return asked

    def to_representation(self, instance: Connection) -> dict[str, Any]:
        return super().to_representation(instance) | {"protocol": instance.protocol_in_use}


class ConnectionViewSet(NamedViewSet[Connection]):
    queryset = Connection.objects.none()
    serializer_class = ConnectionSerializer
    permission_classes = [OperatorsOnly]
    has_owners = False

    def get_queryset(self) -> QuerySet[Connection]:
        return Connection.objects.with_environment()


class RoleSerializer(ResourceSerializer[RoleModel]):
    model = serializers.CharField(max_length=200, allow_blank=True, allow_null=True)
    in_use = serializers.SerializerMethodField(help_text="This model, or else the default.")

    class Meta:
        model = RoleModel
        fields = ["role", "model", "in_use", "effort", "temperature", "max_output_tokens", "context_tokens"]
        read_only_fields = ["role"]

    def get_in_use(self, stored: RoleModel) -> str:
        return model_of(stored.role) or model_of("default") or first_connection()


class RoleViewSet(
    View, mixins.RetrieveModelMixin, mixins.UpdateModelMixin, viewsets.GenericViewSet[RoleModel]
):
    queryset = RoleModel.objects.none()
    serializer_class = RoleSerializer
    permission_classes = [OperatorsOnly]
    http_method_names = METHODS
    lookup_field = "role"

    def get_object(self) -> RoleModel:
        if self.kwargs["role"] not in catalog.roles():
            raise Http404(f"The roles are {', '.join(catalog.roles())}.")
        return _role(self.kwargs["role"])

    def list(self, request: Request) -> Response:
        refuse_unknown_filters(request)
        roles = [_role(name) for name in catalog.roles()]
        return Response({"results": RoleSerializer(roles, many=True).data, "next": None})


def _role(name: str) -> RoleModel:
    return RoleModel.objects.filter(role=name).first() or RoleModel(role=name)
