"""The record that the database has been put back to an earlier state."""

from django.db import models
from django.utils import timezone


class Restore(models.Model):
    """While this row exists, work that may have been done since the backup waits for a person's release."""

    backed_up_at = models.DateTimeField(null=True, help_text="If that is known.")
    restored_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"restore of {self.restored_at:%Y-%m-%d %H:%M} UTC"
