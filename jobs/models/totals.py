"""Totals, which outlast the runs that they count. `jobs.accounting.totals` writes them."""

import hashlib
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models import Case, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Coalesce, Concat

from jobs.models.subject import SUBJECT_LENGTH
from jobs.models.task import Task
from jobs.models.users import USERNAME

NO_TASK = UUID(int=0)  # not null, which a unique constraint would let through twice


def task_name() -> Any:
    """For annotating totals: their task's present name, "NAME (deleted)", or "" for work outside tasks."""
    present = Subquery(Task.objects.filter(pk=OuterRef("task_id")).values("name"))
    name = Coalesce(present, Concat("task", Value(" (deleted)")))
    return Case(When(task_id=NO_TASK, then=Value("")), default=name)


def task_owner() -> Any:
    """For annotating totals: whose task it is or, if it is deleted, whom it ran as. Null outside tasks."""
    present = Subquery(Task.objects.filter(pk=OuterRef("task_id")).values(f"owner__{USERNAME}"))
    return Case(When(~Q(task_id=NO_TASK), then=Coalesce(present, f"principal__{USERNAME}")))


class Daily(models.Model):
    day = models.DateField()
    principal = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="Empty once deleted.",
    )
    task_id = models.UUIDField(
        default=NO_TASK, help_text="What it was charged to, which may have been deleted."
    )
    task = models.CharField(max_length=100, help_text="That task's last known name.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.day)


class DailyUsage(Daily):
    subject = models.CharField(max_length=SUBJECT_LENGTH, default="")
    model = models.CharField(max_length=400)
    calls = models.BigIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cached_tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=18, decimal_places=9, default=0, help_text="US dollars.")
    unpriced_calls = models.BigIntegerField(default=0, help_text="Their cost is not known, and not in cost.")

    class Meta:
        verbose_name_plural = "daily usage"
        constraints = [
            models.UniqueConstraint(
                name="one_usage_a_day", fields=["day", "principal", "task_id", "model", "subject"]
            )
        ]


class DailyRuns(Daily):
    kind = models.CharField(max_length=100)
    status = models.CharField(max_length=10)
    count = models.BigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "daily runs"
        constraints = [
            models.UniqueConstraint(
                name="one_count_a_day", fields=["day", "principal", "task_id", "kind", "status"]
            )
        ]


class Spending(models.Model):
    """What the runs that ended in one quarter of an hour have used. Ceilings add these up.

    Midnight falls on a quarter hour in every time zone, so none lies across the start of a ceiling's period.
    """

    scope = models.CharField(max_length=50, help_text="task:ID, user:ID, subject:HASH or installation.")
    start = models.DateTimeField()
    tokens = models.BigIntegerField(default=0)
    cost = models.DecimalField(max_digits=18, decimal_places=9, default=0, help_text="US dollars.")

    class Meta:
        verbose_name_plural = "spending"
        constraints = [models.UniqueConstraint(name="one_spending_a_quarter", fields=["scope", "start"])]
        indexes = [models.Index(name="spending_by_start", fields=["start"])]

    def __str__(self) -> str:
        return f"{self.scope} from {self.start:%Y-%m-%d %H:%M}"

    @staticmethod
    def scope_of(charged_to: UUID | None = None, principal: int | None = None, subject: str = "") -> str:
        """The scope of a task's runs, of a user's, of one of their subjects' or, given none, of all."""
        if subject:
            return f"subject:{hashlib.sha256(f'{principal} {subject}'.encode()).hexdigest()[:40]}"
        if charged_to:
            return f"task:{charged_to}"
        return "installation" if principal is None else f"user:{principal}"
