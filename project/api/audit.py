"""The audit route, which lists tool calls."""

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from rest_framework import mixins, serializers, viewsets

from agents.models import AuditedCall
from agents.models.audit import of_effect, of_tool
from jobs.models.users import user_named
from jobs.rights import EFFECTS, within_reach
from project.api.auth.authentication import user_of
from project.api.support.pagination import ById
from project.api.support.serializers import ModelSerializer
from project.api.views import View


class CallSerializer(ModelSerializer[AuditedCall]):
    run = serializers.UUIDField(source="run_id")
    principal = serializers.CharField(source="run.principal")
    tool = serializers.CharField(source="data.tool")
    effect = serializers.ChoiceField(EFFECTS, source="data.effect", allow_null=True)
    arguments = serializers.JSONField(source="data.arguments", allow_null=True)
    outcome = serializers.CharField()
    error = serializers.CharField(source="result.error", allow_null=True)
    approved_by = serializers.CharField(source="approval.by", allow_null=True)
    correction = serializers.DictField(
        source="approval.correction",
        allow_null=True,
        help_text="A person's arguments, in place of the model's.",
    )

    class Meta:
        model = AuditedCall
        fields = [
            "id",
            "at",
            "run",
            "principal",
            "tool",
            "effect",
            "arguments",
            "outcome",
            "error",
            "approved_by",
            "correction",
        ]


class CallFilter(filters.FilterSet):
    principal = filters.CharFilter(method="by_principal")
    tool = filters.CharFilter(method="by_tool")
    effect = filters.ChoiceFilter(method="by_effect", choices=[(each, each) for each in EFFECTS])
    run = filters.UUIDFilter()

    def by_principal(self, calls: QuerySet[AuditedCall], _: str, name: str) -> QuerySet[AuditedCall]:
        """By id, from which the database can tell whether the user has few runs or many."""
        return calls.filter(run__principal__in=list(filter(None, [user_named(name)])))

    def by_tool(self, calls: QuerySet[AuditedCall], _: str, name: str) -> QuerySet[AuditedCall]:
        return calls.filter(of_tool(name))

    def by_effect(self, calls: QuerySet[AuditedCall], _: str, effect: str) -> QuerySet[AuditedCall]:
        return calls.filter(of_effect(effect))


class AuditViewSet(View, mixins.ListModelMixin, viewsets.GenericViewSet[AuditedCall]):
    """Every tool call, refused ones too."""

    queryset = AuditedCall.objects.none()
    serializer_class = CallSerializer
    filterset_class = CallFilter
    pagination_class = ById

    def get_queryset(self) -> QuerySet[AuditedCall]:
        return AuditedCall.objects.filter(within_reach(user_of(self.request), "run__principal"))
