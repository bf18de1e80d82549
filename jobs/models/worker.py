"""The worker and beat processes that are alive, and each worker's capacity."""

import os
import socket
import uuid
from datetime import timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils import timezone


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


class Worker(models.Model):
    """A worker process's lease on all the runs that it holds."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=300)
    started_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(help_text="On the database's clock.")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def alive(cls) -> models.QuerySet["Worker"]:
        return cls.objects.filter(expires_at__gt=Now())


class Beat(models.Model):
    """A beat process's sign of life. Workers report its absence, and operators are shown it."""

    EVERY, SILENCE = timedelta(seconds=10), timedelta(seconds=35)

    name = models.CharField(max_length=300, primary_key=True)
    seen_at = models.DateTimeField(help_text="On the database's clock.")
    pinged_at = models.DateTimeField(null=True, editable=False)  # when a worker last called the ping address

    def __str__(self) -> str:
        return self.name

    @classmethod
    def alive(cls) -> models.QuerySet["Beat"]:
        return cls.objects.filter(seen_at__gt=Now() - cls.SILENCE)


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
        """Save this row, and delete the rows of workers that are gone."""
        Capacity.objects.exclude(worker__in=Worker.objects.all()).delete()
        self.save()
