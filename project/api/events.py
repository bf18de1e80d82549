"""The timeline of a run or a conversation, as a list or as a stream."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from rest_framework import serializers
from rest_framework.renderers import BaseRenderer, JSONRenderer
from rest_framework.request import Request

from agents.models import Message
from jobs.models import Event, Run
from project.api.pagination import oldest_first
from project.api.streaming import EventStream

BATCH = 500


class EventStreamRenderer(BaseRenderer):
    media_type = "text/event-stream"
    format = "sse"


EVENT_RENDERERS = [JSONRenderer, EventStreamRenderer]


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


class EventSerializer(serializers.ModelSerializer[Event]):
    run = serializers.UUIDField(source="run_id")

    class Meta:
        model = Event
        fields = ["id", "run", "type", "cause", "at", "data"]
        list_serializer_class = EventListSerializer


def timeline(
    request: Request, runs: QuerySet[Run], guard: UUID, is_over: Callable[[], bool]
) -> HttpResponseBase:
    events = Event.objects.filter(run__in=runs)
    if not isinstance(request.accepted_renderer, EventStreamRenderer):
        return oldest_first(request, events, "id", EventSerializer)

    def read(after: int) -> tuple[list[dict[str, Any]], bool]:
        over = is_over()  # asked first, so that no last event can slip in between
        batch = list(EventSerializer(events.filter(pk__gt=after).order_by("pk")[:BATCH], many=True).data)
        return batch, over and len(batch) < BATCH

    speakers = {str(each) for each in Run.objects.live().filter(pk__in=runs).values_list("pk", flat=True)}
    return StreamingHttpResponse(
        aiter(EventStream(guard, read, _last_event_id(request), speakers)),
        content_type="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


def _last_event_id(request: Request) -> int:
    text = request.headers.get("Last-Event-ID") or "0"
    if not (text.isdecimal() and len(text) < 19):
        raise ValidationError({"Last-Event-ID": "Give the id of an event."})
    return int(text)
