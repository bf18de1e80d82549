import uuid

from django.conf import settings
from django.db import models


class Erasure(models.Model):
    """An erasure that has begun: of some runs, of a user, or of one of a user's subjects."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, help_text="Also the guard of its steps.")
    runs = models.JSONField(default=list, help_text="The ids of those that are left.")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    subject = models.TextField(default="")
    folders = models.JSONField(default=list, help_text="The ids whose files go after its latest step.")
    stepped_at = models.DateTimeField(auto_now=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"erasure {str(self.pk)[:8]}"
