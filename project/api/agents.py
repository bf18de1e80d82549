from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from agents.models import Agent
from agents.tools.availability import unavailable_tools
from agents.tools.conditions import in_words
from agents.tools.suggestions import suggestions_for
from jobs.text.addresses import validate_hosts
from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.revisions import RevisionsMixin
from project.api.support.fields import names
from project.api.support.filters import refuse_unknown_filters
from project.api.support.pagination import NewestFirst
from project.api.viewsets import ShareableSerializer, ShareableViewSet


class AgentSerializer(ShareableSerializer[Agent]):
    model = serializers.CharField(max_length=200, required=False, allow_blank=True, allow_null=True)
    fallback = serializers.CharField(max_length=200, required=False, allow_blank=True, allow_null=True)
    tools = names(allow_null=True)
    auto_approve = names()
    collections = names()
    hosts = serializers.ListField(child=serializers.CharField(), required=False, validators=[validate_hosts])
    grants_in_words = serializers.SerializerMethodField()

    class Meta:
        model = Agent
        fields = [
            *("name", "owner", "shared", "instructions", "tools", "auto_approve", "grants", "hosts"),
            *("grants_in_words", "sandbox_network", "sandbox_registries", "limits", "context_tokens", "toon"),
            "collections",
            *("model", "fallback", "effort", "temperature", "max_output_tokens", "revision", "created_at"),
        ]
        extra_kwargs = {"instructions": {"trim_whitespace": False}}

    def get_grants_in_words(self, agent: Agent) -> list[str]:
        return list(map(in_words, agent.grants))


class SuggestedGrantSerializer(serializers.Serializer[object]):
    grant = serializers.JSONField(help_text="To add to the agent's `grants`.")
    words = serializers.CharField()
    approved = serializers.IntegerField(help_text="The approvals that it would have covered.")
    refused = serializers.IntegerField(help_text="Its tool's refused and corrected calls. It covers none.")


class UnavailableToolSerializer(serializers.Serializer[object]):
    tool = serializers.CharField()
    reason = serializers.CharField()


class AgentViewSet(RevisionsMixin, ShareableViewSet[Agent]):
    queryset = Agent.objects.select_related("connection", "fallback_connection")
    serializer_class = AgentSerializer

    @extend_schema(responses=SuggestedGrantSerializer(many=True), filters=False)
    @action(detail=True, url_path="suggested-grants")
    def suggested_grants(self, request: Request, name: str) -> Response:
        """List the grants that your answers suggest, the most useful first."""
        paginator, caller = NewestFirst(), user_of(request)
        refuse_unknown_filters(request, ["owner"])
        found = suggestions_for(self.get_object(), caller if self.owner == caller else self.owner)
        page = SuggestedGrantSerializer(found[: paginator.get_page_size(request)], many=True).data
        return Response({"results": page, "next": None})

    @extend_schema(responses=UnavailableToolSerializer(many=True), filters=False)
    @action(detail=True, url_path="unavailable-tools")
    def unavailable_tools(self, request: Request, name: str) -> Response:
        """List the tools that the agent names, but that its runs would not be given."""
        refuse_unknown_filters(request, ["owner"])
        found = unavailable_tools(self.get_object(), self.owner).items()
        return Response({"results": [{"tool": tool, "reason": why} for tool, why in found], "next": None})
