"""The events of a run's timeline."""

import uuid
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Q, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.fields.json import KT
from django.db.models.functions import Left
from django.utils import timezone

from jobs.db import functions


@dataclass(frozen=True)
class Last:
    """A reference to a run's latest event, optionally of one type and with one `key` in its data."""

    run_id: uuid.UUID
    type: str = ""
    key: str = ""

    def id(self) -> RawSQL | Subquery:
        if functions.are_installed():
            return RawSQL(
                "jobs_last_event(%s, %s, %s)", (self.run_id, self.type, self.key), models.BigIntegerField()
            )
        events = Event.objects.filter(run=self.run_id)
        events = events.filter(type=self.type) if self.type else events
        events = events.filter(data__key=self.key) if self.key else events
        return Subquery(events.order_by("-id").values("id")[:1])


@dataclass(frozen=True)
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
