"""The events of a run's timeline."""

import uuid
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Q, QuerySet, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Left
from django.db.models.lookups import Exact
from django.utils import timezone

from jobs.db import functions
from jobs.db.rows import Rows, row_of
from jobs.db.statements import prepared
from jobs.text.storable import storable


@dataclass
class Last:
    """A reference to a run's latest event, optionally of one type and with one `key` in its data."""

    run_id: uuid.UUID
    type: str = ""
    key: str = ""


@dataclass
class NewEvent:
    """An event that has yet to be recorded. Its cause defaults to the run's latest event."""

    type: str
    data: dict[str, Any]
    cause: Last | None = None


class Event(models.Model):
    """A line of a run's timeline. Written under the run's guard, so a guard's ids are in commit order."""

    run = models.ForeignKey("Run", models.CASCADE, related_name="events", db_index=False)
    type = models.CharField(max_length=40)
    cause = models.BigIntegerField(null=True, help_text="The id of the event that led to it.")
    at = models.DateTimeField(default=timezone.now)
    data = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(name="event_of_run", fields=["run", "id"]),
            models.Index(name="event_audited", fields=["id"], condition=Q(type="tool_call")),
            # For the audit's filters. A model may give any name, and an index refuses a long one.
            models.Index(
                Left(KT("data__tool"), 200), "id", name="event_of_tool", condition=Q(type="tool_call")
            ),
            models.Index(KT("data__effect"), "id", name="event_of_effect", condition=Q(type="tool_call")),
            models.Index(
                Left(KT("data__tool"), 200),
                KT("data__effect"),
                "id",
                name="event_of_tool_and_effect",
                condition=Q(type="tool_call"),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.type} {self.pk}"


def store_event(run_id: uuid.UUID, event: NewEvent) -> Event:
    """The event that it returns has no `cause`, which only the database has worked out."""
    stored = Event(run_id=run_id, type=event.type, data=storable(event.data))
    if functions.are_installed():
        given = vars(event) | {"run": run_id, "data": stored.data, "at": stored.at}
        stored.pk = functions.call("jobs_add_event", given)
        return stored
    cause = (event.cause and _last_id(event.cause)) or _last_id(Last(run_id))
    row = row_of(stored) | {"cause": cause}
    del row["id"]
    stored.pk = Rows(Event, [row]).store_one()
    return stored


def _last_id(last: Last) -> int | None:
    events = _latest_of_type(last.run_id, last.type, last.key) if last.type else _latest(last.run_id)
    return next((id for (id,) in events.run()), None)


@prepared
def _latest(run: Any) -> QuerySet[Event, tuple[int]]:
    return Event.objects.filter(run=run).order_by("-id").values_list("id")[:1]


@prepared
def _latest_of_type(run: Any, type: Any, key: Any) -> QuerySet[Event, tuple[int]]:
    has_key = Exact(Value(""), key) | Exact(KT("data__key"), key)
    return Event.objects.filter(has_key, run=run, type=type).order_by("-id").values_list("id")[:1]
