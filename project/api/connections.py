from django.db.models import QuerySet
from rest_framework import serializers

from agents.models import Connection
from agents.models.connection import validate_key
from project.api.named import NamedViewSet
from project.api.parsing import Thing
from project.api.permissions import OperatorsOnly


class ConnectionSerializer(Thing[Connection]):
    api_key = serializers.CharField(
        write_only=True, required=False, allow_blank=True, validators=[validate_key]
    )
    has_key = serializers.BooleanField(read_only=True)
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
            "default_model",
            "allowed_models",
            "prices",
            "max_calls",
            "created_at",
        ]


class ConnectionViewSet(NamedViewSet[Connection]):
    queryset = Connection.objects.none()
    serializer_class = ConnectionSerializer
    permission_classes = [OperatorsOnly]
    has_owners = False

    def get_queryset(self) -> QuerySet[Connection]:
        return Connection.objects.with_environment()
