"""Tokens and cost, from the daily totals."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Sum
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from jobs.accounting.totals import AMOUNTS, roll_up
from jobs.models import DailyUsage
from jobs.models.budget import Usage
from jobs.models.totals import task_name, task_owner
from jobs.models.users import USERNAME
from jobs.rights import within_reach
from project.api.auth.authentication import user_of
from project.api.openapi.operations import extend_schema
from project.api.support.pagination import AS_GIVEN, NewestFirst, link_to
from project.api.support.serializers import DateField, Strict, whole_number
from project.api.views import View

COLUMNS = {
    "day": "day",
    "task": "task_name",
    "model": "model",
    "principal": f"principal__{USERNAME}",
    "subject": "subject",
}
FILTERS = {"since": "day__gte", "until": "day__lte"} | COLUMNS


class UsageQuerySerializer(Strict):
    by = serializers.CharField(default="day", help_text="Any of day, task, model, principal and subject.")
    since = DateField(required=False, help_text="The first day, in UTC.")
    until = DateField(required=False, help_text="The last day.")
    task = serializers.CharField(required=False, allow_blank=True, help_text="Empty for work outside tasks.")
    model = serializers.CharField(required=False)
    principal = serializers.CharField(required=False)
    subject = serializers.CharField(required=False, allow_blank=True)

    def validate_by(self, by: str) -> list[str]:
        names = list(dict.fromkeys(name.strip() for name in by.split(",")))
        if set(names) - COLUMNS.keys():
            raise ValidationError(f"Choose from: {', '.join(COLUMNS)}.")
        return names


class TotalSerializer(serializers.Serializer[Any]):
    day = DateField(
        allow_null=True, help_text="Like task, model, principal and subject, null unless `by` names it."
    )
    task = serializers.CharField(
        allow_null=True,
        source="task_name",
        help_text='Its present name, or "NAME (deleted)". Empty for work outside tasks.',
    )
    task_owner = serializers.CharField(
        allow_null=True, help_text="It comes with `task`, since two users' tasks may have the same name."
    )
    model = serializers.CharField(allow_null=True)
    principal = serializers.CharField(allow_null=True, source=f"principal__{USERNAME}")
    subject = serializers.CharField(allow_null=True)
    calls = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField()
    cache_hit_rate = serializers.SerializerMethodField(help_text="Cached tokens over input tokens.")
    cost = serializers.FloatField(help_text="US dollars.")
    unpriced_calls = serializers.IntegerField(help_text="Their cost is not known, and not in cost.")

    def get_cache_hit_rate(self, total: dict[str, Any]) -> float | None:
        return Usage(total["input_tokens"], cached_tokens=total["cached_tokens"]).cache_hit_rate


class TotalsPage(NewestFirst):
    """Pages by offset, since sums have no unique key for a cursor."""

    def page_of(self, request: Request, totals: Any) -> dict[str, Any]:
        start = whole_number(request.query_params.get("cursor", "0"), "cursor", AS_GIVEN)
        size = self.get_page_size(request)
        rows = list(totals[start : start + size + 1])
        following = link_to(request, start + size) if rows[size:] else None
        return {"results": TotalSerializer(rows[:size], many=True).data, "next": following}

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["properties"]["complete"] = {"type": "boolean", "description": "Every ended run is counted."}
        return page | {"required": list(page["properties"])}


class UsageViewSet(View, viewsets.GenericViewSet[DailyUsage]):
    queryset = DailyUsage.objects.none()
    serializer_class = TotalSerializer
    pagination_class = TotalsPage

    @extend_schema(parameters=[UsageQuerySerializer])
    def list(self, request: Request) -> Response:
        """Add up what ended runs have used. Days come newest first."""
        query = {name: each for name, each in request.query_params.items() if name not in ("cursor", "limit")}
        totals = _totals(user_of(request), **UsageQuerySerializer.read(query))
        complete = roll_up()
        return Response(TotalsPage().page_of(request, totals) | {"complete": complete})


def _totals(user: User, by: list[str], **filters: object) -> Any:
    lookups = {FILTERS[name]: value for name, value in filters.items()}
    days = DailyUsage.objects.annotate(task_name=task_name(), task_owner=task_owner()).filter(
        within_reach(user, "principal"), **lookups
    )
    columns = [COLUMNS[name] for name in by] + (["task_owner"] if "task" in by else [])
    order = ["-day" if column == "day" else column for column in columns]
    return days.values(*columns).annotate(**{name: Sum(name) for name in AMOUNTS}).order_by(*order)
