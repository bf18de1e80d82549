from typing import Any

from django.core.exceptions import ValidationError
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.models import Task, WatchItem
from jobs.models.sources import SourceError, read_watch
from jobs.tasks.watching import items, looks
from jobs.worker.database import from_request
from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.support.pagination import MAX_LIMIT, ById
from project.api.support.serializers import ModelSerializer, Strict
from project.api.views import View


class WatchItemSerializer(ModelSerializer[WatchItem]):
    run = serializers.UUIDField(source="run_id", allow_null=True, help_text="The last that was given it.")
    content = serializers.DictField(source="data", allow_null=True, help_text="Null once past retention.")

    class Meta:
        model = WatchItem
        fields = ["id", "title", "content", "status", "run", "failures", "error", "seen_at"]


class RetryItemsSerializer(Strict):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        required=False,
        max_length=MAX_LIMIT,
        help_text="By default, all that are set aside.",
    )


class RetriedItemsSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()


class ItemsMixin:
    """For the view set of tasks."""

    get_object: Any

    @extend_schema(
        responses=WatchItemSerializer(many=True),
        filters=False,
        parameters=[OpenApiParameter("status", enum=WatchItem.Status.values)],
    )
    @action(detail=True)
    def items(self, request: Request, name: str) -> Response:
        """List what a task's watch has found, newest first."""
        task: Task = self.get_object()
        task.require_editor(user_of(request))
        found = task.items.exclude(status=WatchItem.Status.SKIPPED)
        if "status" in request.query_params:
            if (status := request.query_params["status"]) not in WatchItem.Status.values:
                raise ValidationError({"status": f"Choose from: {', '.join(WatchItem.Status.values)}."})
            found = task.items.filter(status=status)
        paginator = ById()
        paginator.other_parameters = ("status",)
        page = paginator.paginate_queryset(found, request)
        return paginator.get_paginated_response(WatchItemSerializer(page, many=True).data)

    @extend_schema(request=RetryItemsSerializer, responses=RetriedItemsSerializer)
    @action(detail=True, methods=["post"], url_path="items/retry")
    def retry_items(self, request: Request, name: str) -> Response:
        """Try again items that were set aside."""
        task = self.get_object()
        return Response({"count": items.try_again(task, **RetryItemsSerializer.read(request.data))})

    @extend_schema(request=RetryItemsSerializer, responses=RetriedItemsSerializer)
    @action(detail=True, methods=["post"], url_path="items/dismiss")
    def dismiss_items(self, request: Request, name: str) -> Response:
        """Give up items that were set aside."""
        task = self.get_object()
        return Response({"count": items.dismiss(task, **RetryItemsSerializer.read(request.data))})


class WatchPreviewSerializer(Strict):
    watch = serializers.DictField(help_text="As a task takes it.")


class WatchedItemsSerializer(serializers.Serializer[Any]):
    items = serializers.ListField(child=serializers.DictField(), help_text="The newest, oldest first.")


class WatchPreviewView(View):
    @extend_schema(request=WatchPreviewSerializer, responses=WatchedItemsSerializer)
    def post(self, request: Request) -> Response:
        """Look at a source now, and store nothing."""
        asked = WatchPreviewSerializer.read(request.data)
        return Response({"items": preview(asked["watch"], user_of(request))})


def preview(watch: object, principal: Any) -> list[dict[str, Any]]:
    try:
        return from_request(looks.preview(read_watch(watch, principal)))
    except SourceError as error:
        raise ValidationError({"watch": str(error)}) from None
