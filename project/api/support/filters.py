"""The filters that lists share, and the refusal of a filter that a list does not have."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import QuerySet, TextField
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast
from django.db.models.lookups import Exact
from django.http import Http404
from django_filters import rest_framework as filters
from rest_framework.request import Request

from jobs.models.subject import METADATA_KEY
from jobs.models.users import user_named
from jobs.rights import may_act_as
from project.api.auth import signatures
from project.api.auth.authentication import user_of

METADATA_FILTER = re.compile(rf"metadata\.{METADATA_KEY.pattern}", re.ASCII)
FORMS = "a date such as 2030-01-31, or a time such as 2030-01-31T08:00:00Z"


def owner_named(name: str, user: User) -> User:
    if name == user.get_username():
        return user
    if (other := user_named(name)) and may_act_as(user, other):
        return other
    raise Http404("No such owner.")


class ListFilters(filters.DjangoFilterBackend):
    """A view set's filters are its list's. On the route of one object, a name such as `status` is free."""

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        return (
            queryset if getattr(view, "detail", False) else super().filter_queryset(request, queryset, view)
        )


class OwnerAndTimeFilter(filters.FilterSet):
    owner_field = "owner"

    owner = filters.CharFilter(method="of_owner", help_text="Only this user's.")
    since = filters.CharFilter(method="made_since", help_text=f"Made then or later: {FORMS}.")
    until = filters.CharFilter(method="made_until", help_text="Made then or earlier. A date is a day in UTC.")

    subject = filters.CharFilter(method="of_subject", help_text="Only this subject's.")

    def filter_queryset(self, rows: QuerySet[Any]) -> Any:
        """`metadata.KEY=VALUE` compares as text."""
        for name in filter(METADATA_FILTER.fullmatch, self.data):
            held = Cast(KeyTextTransform(name.partition(".")[2], "metadata"), TextField())
            rows = rows.filter(Exact(held, self.data[name]))
        return super().filter_queryset(rows)

    def of_subject(self, rows: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        return rows.filter(subject=value).exclude(subject="")  # the condition of its index

    def of_owner(self, rows: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        return rows.filter(**{self.owner_field: owner_named(value, user_of(self.request))})

    def made_since(self, rows: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        return rows.filter(created_at__gte=_moment(name, value, time.min))

    def made_until(self, rows: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        return rows.filter(created_at__lte=_moment(name, value, time.max))


def _moment(name: str, text: str, time_of_day: time) -> datetime:
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time_of_day, UTC)
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValidationError({name: f"Give {FORMS}. In an address, write a + as %2B."}) from None


def refuse_unknown_filters(request: Request, others: Iterable[str] = ()) -> None:
    """Reject unknown query parameters. Ignoring one would return too many rows without a warning."""
    known = [*_filters_of((request.parser_context or {})["view"]), *others, "limit", "cursor"]
    has_metadata = "since" in known and "subject" in known
    for name, values in request.query_params.lists():
        if not (name in (*known, signatures.PARAMETER) or (has_metadata and METADATA_FILTER.fullmatch(name))):
            raise ValidationError({name: f"Unknown filter. Choose from: {', '.join(known)}."})
        if len(values) > 1:
            raise ValidationError({name: "Give it once."})


def _filters_of(view: Any) -> list[str]:
    filterset = getattr(view, "filterset_class", None)
    declared = filterset.base_filters if filterset and not getattr(view, "detail", False) else ()
    return [*declared, *(["owner"] if getattr(view, "has_owners", False) else [])]
