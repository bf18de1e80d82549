from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.models.schedules import Schedule, refuse_if_ambiguous
from project.api.openapi.operations import extend_schema
from project.api.support.serializers import DateTimeField, Strict
from project.api.views import View

EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)


class PreviewSerializer(Strict):
    cron = serializers.CharField(max_length=500)
    timezone = serializers.CharField(default="UTC")
    after = DateTimeField(required=False)
    count = serializers.IntegerField(default=5, min_value=1, max_value=100)

    def validate_after(self, after: datetime) -> datetime:
        if not EARLIEST <= after < LATEST:
            raise serializers.ValidationError("Give a time from 1970 to 2999.")
        return after


class ScheduleSerializer(serializers.Serializer[Any]):
    description = serializers.CharField()
    times = serializers.ListField(child=DateTimeField())


def described(schedule: object, times: Iterable[datetime], zone: str) -> dict[str, object]:
    return {
        "description": str(schedule),
        "times": [each.astimezone(ZoneInfo(zone)).isoformat() for each in times],
    }


class PreviewView(View):
    @extend_schema(
        parameters=[PreviewSerializer],
        responses=ScheduleSerializer,
    )
    def get(self, request: Request) -> Response:
        """List the next times of a cron expression."""
        asked = PreviewSerializer.read(request.query_params)
        schedule = Schedule.parse(asked["cron"], asked["timezone"])
        refuse_if_ambiguous(asked["cron"])
        ticks = islice(schedule.ticks(asked.get("after") or timezone.now()), asked["count"])
        return Response(described(schedule, ticks, asked["timezone"]))
