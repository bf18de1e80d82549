import uuid

from django.db import models
from django.utils import timezone


class Worker(models.Model):
    """A worker process's lease on all the runs that it holds."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=300)
    started_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(help_text="On the database's clock.")

    def __str__(self) -> str:
        return self.name
