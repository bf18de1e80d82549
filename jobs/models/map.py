"""The progress of a `map` run, and its items."""

from typing import Any
from uuid import uuid4

from django.db import models

from jobs.models.run import Run


class Map(models.Model):
    """What a child's ending needs in order to start the next, without reading the map's whole input."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    kind = models.CharField(max_length=100, help_text="The children's.")
    input = models.JSONField(help_text="What all children share.")
    at_once = models.IntegerField()
    workspace = models.UUIDField(db_index=True)
    total = models.IntegerField(null=True, help_text="Empty until every item has been stored.")
    out = models.IntegerField(default=0, help_text="Children that have not ended.")
    succeeded = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    retries = models.IntegerField(default=0, help_text="The run's, when its failed items were last reset.")
    halt = models.JSONField(null=True, help_text="The error that keeps more children from starting.")
    items_mark = models.JSONField(null=True, help_text="If a stranger could have written the items.")
    is_upload = models.BooleanField(
        default=False, help_text="No model wrote its file, so rows give addresses."
    )
    results_mark = models.JSONField(null=True, help_text="If a child has read a stranger's text.")
    receipt = models.JSONField(default=dict, help_text="The sum of its ended children's: calls and hosts.")
    version = models.UUIDField(null=True, help_text="New at each save, which outdates its result files.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"map {self.run_id}"

    def save(self, **options: Any) -> None:
        self.version = uuid4()
        super().save(**options)

    @property
    def pending(self) -> int:
        return (self.total or 0) - self.succeeded - self.failed - self.out

    @property
    def progress(self) -> str:
        failed = f", {self.failed:,} failed" if self.failed else ""
        return f"{self.succeeded + self.failed:,} of {self.total or 0:,} done{failed}"


class MapItem(models.Model):
    """One of `inputs`, or one row of `file`, with its outcome."""

    class Status(models.TextChoices):
        PENDING = "pending"
        STARTED = "started"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        ABORTED = "aborted"

    map = models.ForeignKey(Map, models.CASCADE, related_name="items", db_index=False)
    index = models.IntegerField()
    input = models.JSONField(default=dict, help_text="Merged over what all children share.")
    row = models.TextField(default="", help_text="As JSON text, which keeps the order of its columns.")
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    child = models.UUIDField(null=True, help_text="Its latest run, which retention may have deleted.")
    result = models.JSONField(null=True)
    error = models.JSONField(null=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="one_item_an_index", fields=["map", "index"])]
        indexes = [models.Index(name="item_by_status", fields=["map", "status", "index"])]

    def __str__(self) -> str:
        """People count from 1, though `index` starts at 0."""
        return f"{'row' if self.row else 'input'} {self.index + 1:,}"
