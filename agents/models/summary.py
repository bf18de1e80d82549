from django.db import models

from agents.models.conversation import Conversation
from jobs.models import Run


class Summary(models.Model):
    """Stands in, in requests, for a conversation's messages from the first up to a position."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="summaries", db_index=False)
    covers_to = models.IntegerField()
    text = models.TextField()
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "summaries"
        constraints = [
            models.UniqueConstraint(name="one_summary_a_reach", fields=["conversation", "covers_to"])
        ]

    def __str__(self) -> str:
        return f"summary to message {self.covers_to}"
