from __future__ import annotations

import uuid
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.db import models
from django.utils import timezone

from jobs.guard import locked
from jobs.models.names import validate_name
from jobs.models.stored import stored_copy
from jobs.registry import find_job
from jobs.schedules.cron import Schedule

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class TaskQuerySet(models.QuerySet["Task"]):
    def visible_to(self, user: User) -> Self:
        return self if user.is_superuser else self.filter(owner=user)


class Task(models.Model):
    """A job, an input and a schedule. Its id is the guard of its runs."""

    class Overlap(models.TextChoices):
        SKIP = "skip", "Skip the tick"
        QUEUE = "queue", "Queue it"
        REPLACE = "replace", "Abort the earlier run"
        ALLOW = "allow", "Run both"

    class CatchUp(models.TextChoices):
        ONCE = "once", "Run the last missed tick"
        ALL = "all", "Run every missed tick"
        NONE = "none", "Run none"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="tasks")
    name = models.CharField(max_length=100, validators=[validate_name])
    kind = models.CharField(max_length=100)
    input = models.JSONField(default=dict, blank=True)
    cron = models.CharField(max_length=500, blank=True, help_text="Empty means that it is run by hand.")
    timezone = models.CharField(max_length=64, default="UTC")
    enabled = models.BooleanField(default=True)
    overlap = models.CharField(
        max_length=10,
        choices=Overlap,
        default=Overlap.SKIP,
        help_text="When a tick comes while an earlier run is live.",
    )
    catch_up = models.CharField(
        max_length=10, choices=CatchUp, default=CatchUp.ONCE, help_text="After a time with no beat running."
    )
    next_run_at = models.DateTimeField(null=True, editable=False, db_index=True)
    last_run_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TaskQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_task_a_name", fields=["owner", "name"])]

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        """Keep beat's place in the schedule, unless the schedule has changed."""
        with locked(self.pk):
            stored = stored_copy(self)
            self.last_run_at = stored.last_run_at if stored else None
            if stored and stored.schedule == self.schedule:
                self.next_run_at = stored.next_run_at
            else:
                self.next_run_at = self.schedule.after(timezone.now()) if self.schedule else None
            super().save(**options)

    def clean(self) -> None:
        Schedule.parse(self.cron or "* * * * *", self.timezone)
        if self.kind and self.owner_id:
            find_job(self.kind).validate(self.owner, self.input)

    @property
    def schedule(self) -> Schedule | None:
        return Schedule.parse(self.cron, self.timezone) if self.cron and self.enabled else None
