"""Tokens and cost, from the daily totals."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet, Sum
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from jobs import rollup
from jobs.models import DailyUsage
from project.api.authentication import user_of
from project.api.pagination import NewestFirst, link_to
from project.api.parsing import Strict
from project.api.permissions import listed_for

AMOUNTS = ("calls", *rollup.TOKENS, "cost", "unpriced_calls")
COLUMNS = {"day": "day", "task": "task", "model": "model", "principal": "principal__username"}
FILTERS = {"since": "day__gte", "until": "day__lte"} | COLUMNS


class UsageQuerySerializer(Strict):
    by = serializers.CharField(default="day", help_text="Any of day, task, model and principal, with commas.")
    since = serializers.DateField(required=False, help_text="The first day, in UTC.")
    until = serializers.DateField(required=False, help_text="The last day.")
    task = serializers.CharField(required=False)
    model = serializers.CharField(required=False)
    principal = serializers.CharField(required=False)

    def validate_by(self, by: str) -> list[str]:
        names = list(dict.fromkeys(name.strip() for name in by.split(",")))
        if set(names) - COLUMNS.keys():
            raise ValidationError(f"Choose from: {', '.join(COLUMNS)}.")
        return names


class TotalSerializer(serializers.Serializer[Any]):
    day = serializers.DateField(allow_null=True, help_text="Like the next three, null unless `by` names it.")
    task = serializers.CharField(allow_null=True, help_text="Empty for work outside tasks.")
    model = serializers.CharField(allow_null=True)
    principal = serializers.CharField(allow_null=True, source="principal__username")
    calls = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField()
    cost = serializers.FloatField(help_text="US dollars.")
    unpriced_calls = serializers.IntegerField(help_text="Their cost is not known, and not in cost.")


class UsageViewSet(viewsets.GenericViewSet[DailyUsage]):
    queryset = DailyUsage.objects.none()
    serializer_class = TotalSerializer

    @extend_schema(parameters=[UsageQuerySerializer])
    def list(self, request: Request) -> Response:
        """Add up what ended runs have used. The newest day comes first."""
        query = {
            name: value for name, value in request.query_params.items() if name not in ("cursor", "limit")
        }
        asked, start = UsageQuerySerializer.read(query), _offset(request)
        end = start + NewestFirst().get_page_size(request)
        rollup.roll_up()
        rows = list(self._totals(**asked)[start : end + 1])
        following = link_to(request, end) if rows[end - start :] else None
        return Response({"results": TotalSerializer(rows[: end - start], many=True).data, "next": following})

    def _totals(self, by: Any, **filters: object) -> QuerySet[DailyUsage, Any]:
        days = DailyUsage.objects.filter(
            listed_for(user_of(self.request), "principal"),
            **{FILTERS[name]: value for name, value in filters.items()},
        )
        columns = [COLUMNS[name] for name in by]
        order = [F(column).desc() if column == "day" else F(column).asc() for column in columns]
        return days.values(*columns).annotate(**{name: Sum(name) for name in AMOUNTS}).order_by(*order)


def _offset(request: Request) -> int:
    cursor = request.query_params.get("cursor", "0")
    if not (cursor.isdecimal() and len(cursor) < 10):
        raise ValidationError({"cursor": "Use the `next` address as it was given."})
    return int(cursor)
