from datetime import UTC, datetime
from itertools import islice

from django.utils import timezone
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from jobs.schedules.cron import Schedule
from project.api.parsing import Strict

EARLIEST, LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)


class PreviewSerializer(Strict):
    cron = serializers.CharField(max_length=500)
    timezone = serializers.CharField(default="UTC")
    after = serializers.DateTimeField(required=False)
    count = serializers.IntegerField(default=5, min_value=1, max_value=100)

    def validate_after(self, after: datetime) -> datetime:
        if not EARLIEST <= after < LATEST:
            raise serializers.ValidationError("Give a time from 1970 to 2999.")
        return after


class PreviewView(APIView):
    @extend_schema(
        parameters=[PreviewSerializer],
        responses=inline_serializer(
            "Times", {"times": serializers.ListField(child=serializers.DateTimeField())}
        ),
    )
    def get(self, request: Request) -> Response:
        asked = PreviewSerializer.read(request.query_params)
        schedule = Schedule.parse(asked["cron"], asked["timezone"])
        ticks = islice(schedule.ticks(asked.get("after") or timezone.now()), asked["count"])
        return Response({"times": [tick.astimezone(schedule.zone).isoformat() for tick in ticks]})
