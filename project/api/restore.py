"""What has been held since a backup was restored, and releasing it."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.models import Run
from project.api.auth.permissions import NoRuns
from project.api.openapi.operations import extend_schema
from project.api.support.serializers import DateTimeField, Strict
from project.api.views import View
from project.upkeep.release import Held, release

MOST_LISTED = 200


class SuperusersOnly(NoRuns):
    message = "Only a superuser can see and release what a restore holds, since it is everyone's work."

    def has_permission(self, request: Request, view: object) -> bool:
        return super().has_permission(request, view) and request.user.is_superuser


class HeldItemSerializer(serializers.Serializer[Any]):
    id = serializers.UUIDField()
    user = serializers.CharField()
    text = serializers.CharField(help_text="What a run or a proposal would do, or a task's name.")
    at = DateTimeField(help_text="When it was made or, for a task, when it is due.")


class RestoreSerializer(serializers.Serializer[Any]):
    held = serializers.BooleanField()
    backed_up_at = DateTimeField(allow_null=True, default=None)
    restored_at = DateTimeField(allow_null=True, default=None)
    counts = serializers.DictField(child=serializers.IntegerField(), default=dict)
    runs = HeldItemSerializer(many=True, default=list, help_text=f"The first {MOST_LISTED}.")
    proposals = HeldItemSerializer(many=True, default=list)
    tasks = HeldItemSerializer(many=True, default=list)


class ReleaseSerializer(Strict):
    discard = serializers.BooleanField(
        default=False,
        help_text="First abort the held runs, close the proposals, and skip the ticks before the restore.",
    )


def describe(held: Held | None) -> dict[str, Any]:
    if held is None:
        return dict(RestoreSerializer({"held": False}).data)
    runs = held.runs.select_related("principal", "task", "proposal")[:MOST_LISTED]
    proposals = held.proposals.select_related("run__principal")[:MOST_LISTED]
    tasks = held.tasks.select_related("owner")[:MOST_LISTED]
    rows: dict[str, list[tuple[Any, ...]]] = {
        "runs": [(each.pk, each.principal, _text_of(each), each.created_at) for each in runs],
        "proposals": [(each.pk, each.run.principal, each.text, each.created_at) for each in proposals],
        "tasks": [(each.pk, each.owner, each.name, each.next_run_at) for each in tasks],
    }
    lists = {
        name: [dict(zip(("id", "user", "text", "at"), row, strict=True)) for row in found]
        for name, found in rows.items()
    }
    return dict(
        RestoreSerializer({"held": True, "counts": held.counts(), **vars(held.restore), **lists}).data
    )


def _text_of(run: Run) -> str:
    about = run.proposal.text if hasattr(run, "proposal") else run.title or run.task
    return f"{run.kind}: {about}" if about else run.kind


class RestoreView(View):
    permission_classes = [SuperusersOnly]

    @extend_schema(responses=RestoreSerializer)
    def get(self, request: Request) -> Response:
        """Get what has been held since a backup was restored."""
        return Response(describe(Held.find()))


class ReleaseView(View):
    permission_classes = [SuperusersOnly]

    @extend_schema(request=ReleaseSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        """Release what has been held since a backup was restored."""
        release(ReleaseSerializer.read(request.data)["discard"])
        return Response(status=204)
