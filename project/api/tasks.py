from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.models import Task
from jobs.starting import run_now
from project.api.idempotency import KEY_PARAMETER, accept
from project.api.named import NamedViewSet
from project.api.parsing import Strict, Thing
from project.api.runs import RunSerializer


class TaskSerializer(Thing[Task]):
    owner = serializers.CharField(read_only=True)
    cron = serializers.CharField(max_length=500, required=False, allow_blank=True, allow_null=True)

    class Meta:
        model = Task
        fields = [
            *("name", "owner", "kind", "input", "cron", "timezone", "enabled", "overlap", "catch_up"),
            *("next_run_at", "last_run_at", "created_at"),
        ]

    def validate_cron(self, cron: str | None) -> str:
        return cron or ""


class RunNowSerializer(Strict):
    input = serializers.DictField(default=dict)


class TaskViewSet(NamedViewSet[Task]):
    queryset = Task.objects.none()
    serializer_class = TaskSerializer

    def get_queryset(self) -> QuerySet[Task]:
        return self.owner.tasks.all()

    def perform_create(self, serializer: Any) -> None:
        serializer.save(owner=self.owner)

    @extend_schema(request=RunNowSerializer, responses={202: RunSerializer}, parameters=[KEY_PARAMETER])
    @action(detail=True, methods=["post"])
    def run(self, request: Request, name: str) -> Response:
        task, asked = self.get_object(), RunNowSerializer.read(request.data)
        return accept(request, lambda: RunSerializer(run_now(task, asked["input"])).data)
