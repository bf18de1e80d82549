from django.db import models

from jobs.models.worker import Worker


class Capacity(models.Model):
    """How much a worker can do at once. It counts for as long as the worker's lease does."""

    # No cascade, so that reaping a worker stays one conditional DELETE.
    worker = models.OneToOneField(
        Worker, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    slots = models.IntegerField()
    background_slots = models.IntegerField()
    commands = models.IntegerField()

    def __str__(self) -> str:
        return f"{self.slots} slots"

    def register(self) -> None:
        """Store it, and forget those of workers that are gone."""
        Capacity.objects.exclude(worker__in=Worker.objects.all()).delete()
        self.save()
