"""Where a task's watch has got to, and the items that it has seen."""

from django.db import models
from django.db.models import Q
from django.utils import timezone


class Watch(models.Model):
    """It is apart from the task, whose row every run reads, since a cursor can be large."""

    task = models.OneToOneField("Task", models.CASCADE, primary_key=True, related_name="watching")
    scope = models.CharField(max_length=64, default="", help_text="What the cursor belongs to.")
    cursor = models.JSONField(null=True)
    version = models.IntegerField(default=0, help_text="Of the cursor. A look from an older one is dropped.")
    checked_at = models.DateTimeField(null=True, help_text="When a look last succeeded.")
    due_at = models.DateTimeField(null=True, help_text="The tick that it has yet to be checked for.")
    worker = models.UUIDField(null=True, help_text="The one that is checking it for that tick.")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(name="watch_due", fields=["due_at"], condition=Q(due_at__isnull=False))]

    def __str__(self) -> str:
        return f"the watch of {self.task_id}"


class WatchItem(models.Model):
    """The row outlasts its content, so that the item is never news again."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        TAKEN = "taken"  # a live run has it
        POSTPONED = "postponed"  # its run did not succeed, so it waits for the next check
        DONE = "done"
        SET_ASIDE = "set_aside"
        SKIPPED = "skipped"  # it was there before the first look, or a person has dismissed it

    task = models.ForeignKey("Task", models.CASCADE, related_name="items", db_index=False)
    digest = models.CharField(max_length=32, help_text="Of its key, and of its watch's scope.")
    scope = models.CharField(max_length=64, default="")
    key = models.TextField(default="")
    title = models.CharField(max_length=200, default="")
    data = models.JSONField(null=True)
    private = models.BooleanField(default=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    # No constraint, so that deleting old runs need not look here.
    run = models.ForeignKey(
        "Run", models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    failures = models.IntegerField(default=0, help_text="Of the runs that it was in.")
    strikes = models.IntegerField(default=0, help_text="Those of the failures that are put down to it.")
    first_failed_at = models.DateTimeField(null=True)
    error = models.TextField(default="", help_text="Why its last run failed.")
    seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="one_watch_item_a_key", fields=["task", "digest"])]
        indexes = [
            models.Index(name="watch_item_by_status", fields=["task", "status", "failures", "id"]),
            models.Index(
                name="watch_item_to_empty", fields=["seen_at"], condition=Q(status="done") & ~Q(key="")
            ),
        ]

    def __str__(self) -> str:
        return self.title
