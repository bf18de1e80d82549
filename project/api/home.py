"""What the console's Home shows, for programs."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from project.api.auth.authentication import user_of
from project.api.auth.permissions import NoRuns
from project.api.openapi.operations import extend_schema
from project.api.questions import QuestionSerializer
from project.api.support.morning import PROBLEMS, Morning
from project.api.support.pagination import link_to
from project.api.support.serializers import Strict
from project.api.views import View


class HomeQuerySerializer(Strict):
    cursor = serializers.IntegerField(
        min_value=0, max_value=10**9, default=0, help_text="As `next` gives it."
    )


class OfTask(serializers.Serializer[Any]):
    task = serializers.CharField(allow_null=True)
    owner = serializers.CharField(source="task.owner", allow_null=True, help_text="The task's.")


class HomeProblemSerializer(OfTask):
    kind = serializers.CharField(help_text=f"One of: {', '.join(PROBLEMS)}.")
    reason = serializers.CharField()
    run = serializers.UUIDField(source="run.pk", allow_null=True, help_text="The one that failed.")


class HomeEarlierSerializer(serializers.Serializer[Any]):
    run = serializers.UUIDField(source="pk")
    finished_at = serializers.DateTimeField()
    opening = serializers.CharField(allow_null=True, help_text="The start of its result's text.")


class HomeResultSerializer(OfTask):
    run = serializers.UUIDField(source="run.pk")
    finished_at = serializers.DateTimeField(source="run.finished_at")
    result = serializers.JSONField(source="run.result")
    files = serializers.ListField(child=serializers.CharField(), help_text="Paths below runs/ID/files/.")
    has_more_files = serializers.BooleanField()
    earlier = HomeEarlierSerializer(many=True, help_text="Its other results of the last 3 days, up to 20.")


class HomeRunSerializer(OfTask):
    id = serializers.UUIDField()
    kind = serializers.CharField()
    title = serializers.CharField()
    activity = serializers.CharField()


class HomeDueSerializer(serializers.Serializer[Any]):
    task = serializers.CharField(source="name")
    owner = serializers.CharField()
    next_run_at = serializers.DateTimeField()


class HomeChatSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    title = serializers.CharField(source="heading")
    last_message_at = serializers.DateTimeField()


class HomeSerializer(serializers.Serializer[Any]):
    waiting = QuestionSerializer(many=True, help_text="The first of the open questions and proposals.")
    waiting_count = serializers.IntegerField()
    problems = HomeProblemSerializer(many=True)
    lapsed = serializers.ListField(child=serializers.CharField(), help_text="Accounts to connect again.")
    unread = HomeChatSerializer(many=True)
    results = HomeResultSerializer(many=True, help_text="Each task's latest, newest first.")
    next = serializers.SerializerMethodField(help_text="The same, with the results of further tasks.")
    finished = HomeRunSerializer(many=True, help_text="Background runs outside tasks, of the last 3 days.")
    running = HomeRunSerializer(many=True)
    due = HomeDueSerializer(many=True)

    def get_next(self, morning: Morning) -> str | None:
        return link_to(self.context["request"], morning.next_skip) if morning.next_skip else None


class HomeView(View):
    permission_classes = [NoRuns]

    @extend_schema(parameters=[HomeQuerySerializer], responses=HomeSerializer)
    def get(self, request: Request) -> Response:
        """Get what waits for you, what has gone wrong, and each task's latest result."""
        morning = Morning(user_of(request), HomeQuerySerializer.read(request.query_params.dict())["cursor"])
        return Response(HomeSerializer(morning, context={"request": request}).data)
