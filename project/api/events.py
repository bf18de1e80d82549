"""The timeline of a run or a conversation, as a list or as a stream."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request

from agents.models import Message
from jobs.models import Event, Run
from project.api.auth.authentication import is_signed, token_of
from project.api.support.pagination import ORDER_PARAMETER, gathered, oldest_first
from project.api.support.serializers import ModelSerializer, whole_number
from project.api.support.streams import EventStream
from project.models import Token

CHUNK = 500


class EventStreamRenderer(BaseRenderer):
    media_type = "text/event-stream"
    format = "sse"


EVENT_RENDERERS = [JSONRenderer, EventStreamRenderer]
EVENT_PARAMETERS = [
    ORDER_PARAMETER,
    OpenApiParameter("after", int, description="Only the events after the one with this id."),
    OpenApiParameter("Last-Event-ID", int, OpenApiParameter.HEADER, description="The same, and it wins."),
]


class EventListSerializer(serializers.ListSerializer[Any]):
    def to_representation(self, data: Any) -> list[Any]:
        """An event only points to its message. Here the text is put in, to spare clients the look-up."""
        events = super().to_representation(data)
        pointers = [each["data"] for each in events if isinstance(each["data"].get("message"), int)]
        texts = dict(
            Message.objects.filter(pk__in=[each["message"] for each in pointers]).values_list("pk", "text")
        )
        for pointer in pointers:
            pointer["text"] = texts.get(pointer["message"])
        return events


class EventSerializer(ModelSerializer[Event]):
    run = serializers.UUIDField(source="run_id")

    class Meta:
        model = Event
        fields = ["id", "run", "type", "cause", "at", "data"]
        list_serializer_class = EventListSerializer


def timeline(
    request: Request, runs: QuerySet[Run], guard: UUID, is_over: Callable[[], bool]
) -> HttpResponseBase:
    events = gathered(Event.objects.filter(run__in=runs), "id")
    seen, token = _last_event_id(request), token_of(request)
    if not isinstance(request.accepted_renderer, EventStreamRenderer):
        return oldest_first(request, events.filter(pk__gt=seen), "id", EventSerializer, "after")
    if is_signed(request) and is_over() and not events.filter(pk__gt=seen).exists():
        return HttpResponse(status=204)  # the only answer after which an EventSource stops reconnecting

    def read(after: int) -> tuple[list[dict[str, Any]], bool]:
        if token and not Token.objects.valid().filter(pk=token.pk).exists():
            return [], True
        over = is_over()  # asked first, so that no last event can slip in between
        chunk = list(EventSerializer(events.filter(pk__gt=after)[:CHUNK], many=True).data)
        return chunk, over and len(chunk) < CHUNK

    speakers = {str(each) for each in Run.objects.live().filter(pk__in=runs).values_list("pk", flat=True)}
    return EventStream(guard, read, seen, speakers).response()


def _last_event_id(request: Request) -> int:
    """Where to resume. An EventSource gives `after` at first, and adds a header when it reconnects."""
    header = request.headers.get("Last-Event-ID")
    text, name = header or request.GET.get("after") or "0", "Last-Event-ID" if header else "after"
    return whole_number(text, name, "Give the id of an event.")
