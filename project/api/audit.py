"""The audit route, which lists tool calls."""

from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from rest_framework import mixins, serializers, viewsets

from agents.models import AuditedCall
from agents.models.audit import of_agent, of_effect, of_tool, of_tools_where
from agents.tools.mcp import is_of_server, name_of
from jobs.models.users import user_named
from jobs.rights import EFFECTS, within_reach
from project.api.auth.authentication import user_of
from project.api.support.pagination import ById
from project.api.support.serializers import ModelSerializer
from project.api.views import View


def of_reference(reference: str) -> Q:
    """Match a tool by the name that the model has for it, or as SERVER/TOOL or SERVER/*."""
    server, _, tool = reference.partition("/")
    if tool == "*":
        return of_tools_where(lambda name: is_of_server(name, server))
    return of_tool(reference) | of_tool(name_of(reference)) if tool else of_tool(reference)


def of_principal(name: str) -> Q:
    """By id, from which the database can tell whether the user has few runs or many."""
    return Q(run__principal__in=list(filter(None, [user_named(name)])))


class CallSerializer(ModelSerializer[AuditedCall]):
    run = serializers.UUIDField(source="run_id")
    principal = serializers.CharField(source="run.principal")
    agent = serializers.CharField(allow_null=True)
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
            "agent",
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
    agent = filters.CharFilter(method="by_agent")
    tool = filters.CharFilter(method="by_tool", help_text="A name, SERVER/TOOL or SERVER/*.")
    effect = filters.ChoiceFilter(method="by_effect", choices=[(each, each) for each in EFFECTS])
    run = filters.UUIDFilter()

    def by_principal(self, calls: QuerySet[AuditedCall], _: str, name: str) -> QuerySet[AuditedCall]:
        return calls.filter(of_principal(name))

    def by_agent(self, calls: QuerySet[AuditedCall], _: str, name: str) -> QuerySet[AuditedCall]:
        return calls.filter(of_agent(name))

    def by_tool(self, calls: QuerySet[AuditedCall], _: str, name: str) -> QuerySet[AuditedCall]:
        return calls.filter(of_reference(name))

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
