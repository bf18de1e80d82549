"""Model calls that wait in a provider's batch."""

import uuid

from django.db import models

from jobs.models import Run


class ProviderBatch(models.Model):
    """Calls to one model that go to its provider together. A run of the kind `batch` looks after them."""

    root = models.ForeignKey(
        Run, models.CASCADE, related_name="+", help_text="The run that has the deadline."
    )
    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    model = models.CharField(max_length=400, help_text="As connection/model.")
    protocol = models.CharField(max_length=20)
    size = models.BigIntegerField(default=0, help_text="Of its requests, in bytes.")
    is_gathered = models.BooleanField(
        db_column="is_sealed", default=False, help_text="It takes no more calls."
    )
    files = models.JSONField(
        default=list, help_text="The ids of those at the provider. The first is its input."
    )
    sent_at = models.DateTimeField(null=True, help_text="Stored before each try to submit it.")
    remote_ids = models.JSONField(default=list, help_text="The provider's id for it, or those that may be.")
    is_identified = models.BooleanField(default=False, help_text="That id is certainly its own.")
    is_cancelled = models.BooleanField(default=False)
    is_over = models.BooleanField(default=False)
    is_refused = models.BooleanField(default=False, help_text="So later calls to this model are live.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"batch of {self.model}"

    def update(self, **changes: object) -> None:
        ProviderBatch.objects.filter(pk=self.pk).update(**changes)


class BatchedCall(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, help_text="Its custom_id at the provider.")
    batch = models.ForeignKey(ProviderBatch, models.CASCADE, related_name="calls")
    run = models.OneToOneField(
        Run, models.SET_NULL, null=True, related_name="+", help_text="Empty once it has stopped waiting."
    )
    step = models.IntegerField()
    body = models.TextField(help_text="JSON text, emptied once it is over.")
    is_over = models.BooleanField(default=False)
    answer = models.TextField(default="", help_text="JSON text. Empty if the provider gave none.")
    bill = models.JSONField(null=True, help_text="The answer's `model_call` event.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.pk.hex
