import uuid
from typing import NamedTuple

from django.db import models
from django.db.models import Q
from django.db.models.fields.json import KT
from django.db.models.functions import Left
from django.utils import timezone

from jobs import rows


class Last(NamedTuple):
    """A run's latest event, or its latest of a type."""

    run_id: uuid.UUID
    type: str = ""

    def sql(self) -> rows.Computed:
        test, run = " AND type = %s" if self.type else "", rows.param(Event, "run_id", self.run_id)
        # Given `run_id = …`, PostgreSQL may choose to go back through every run's events by their ids.
        own = f"FROM jobs_event WHERE run_id BETWEEN %s AND %s{test}"
        latest = f"(SELECT id {own} ORDER BY run_id DESC, id DESC LIMIT 1)"
        return rows.Computed(latest, [run, run, self.type] if self.type else [run, run])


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
