"""Pages of a timeline or a transcript, and the stream that tells the browser to fetch more."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.auth import SESSION_KEY, get_user_model
from django.db.models import Max, Q, QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from jobs.models import Event, Run
from project.api.auth.authentication import user_of
from project.api.support.serializers import whole_number
from project.api.support.streams import EventStream
from project.console.site import may_use_console

LENGTH, CHUNK = 100, 500


@dataclass(frozen=True)
class Feed:
    rows: list[Any]
    last: int  # where the next request goes on from
    earlier: int | None  # where the one for older rows does, if there are any
    has_more: bool


def feed(request: HttpRequest, queryset: QuerySet[Any], key: str) -> Feed:
    """The newest rows, or those that come `after` or `before` a key. Oldest first."""
    after, before = _number(request, "after"), _number(request, "before")
    if after is not None:
        rows = list(queryset.filter(**{f"{key}__gt": after}).order_by(key)[:LENGTH])
        return Feed(rows, getattr(rows[-1], key) if rows else after, None, len(rows) == LENGTH)
    older = queryset if before is None else queryset.filter(**{f"{key}__lt": before})
    found = list(older.order_by(f"-{key}")[: LENGTH + 1])
    rows = found[:LENGTH][::-1]
    return Feed(
        rows, getattr(rows[-1], key) if rows else 0, getattr(rows[0], key) if found[LENGTH:] else None, False
    )


def _number(request: HttpRequest, name: str) -> int | None:
    return whole_number(request.GET[name], name) if name in request.GET else None


def stream(
    request: HttpRequest, guard: UUID, events: QuerySet[Event], spoken: Q, speakers: Iterable[Run]
) -> StreamingHttpResponse:
    """Stream a notice of each new event, and the deltas of the runs whose events match `spoken`."""
    marked = events.annotate(is_spoken=spoken).order_by("pk")

    def read(after: int) -> tuple[list[dict[str, Any]], bool]:
        if not _is_still_logged_in(request):
            return [], True
        return [_notice(event, event.is_spoken) for event in marked.filter(pk__gt=after)[:CHUNK]], False

    last = events.aggregate(last=Max("pk"))["last"] or 0
    return EventStream(guard, read, last, {str(run.pk) for run in speakers}, catches_up=True).response()


def _is_still_logged_in(request: HttpRequest) -> bool:
    user = get_user_model()._default_manager.filter(pk=user_of(request).pk).first()
    session = type(request.session)(request.session.session_key)  # read anew
    return user is not None and may_use_console(user) and SESSION_KEY in session


def _notice(event: Event, is_spoken: bool) -> dict[str, Any]:
    """Include an event's details only if it may end a reply that the page is streaming."""
    is_telling = is_spoken and event.type in ("model_call", "worker_lost")
    return {
        "id": event.pk,
        "run": str(event.run_id) if is_spoken else "",
        "type": event.type if is_telling else "change",
        "data": event.data if is_telling else {},
    }
