"""The link between a run and its conversations."""

from django.db import models

from agents.models.message import Message
from jobs.models import Run


class Assignment(models.Model):
    """The conversations that a run speaks in and reports to. It is kept here since `jobs` has none."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    speaks_in = models.ForeignKey("Conversation", models.SET_NULL, null=True, related_name="speakers")
    steers = models.ForeignKey("Conversation", models.SET_NULL, null=True, related_name="steerers")
    awaited = models.BooleanField(
        default=False, help_text="Its parent's call waits for it, so its outcome is a result and not a steer."
    )
    sent_by_reply = models.IntegerField(
        db_column="batch", null=True, help_text="For a delegate, the position of the reply that sent it."
    )
    follow_ups = models.JSONField(default=list, help_text="What it has been told before it began.")
    continues = models.ForeignKey(
        Run, models.SET_NULL, null=True, related_name="+", help_text="The ended run whose work it carries on."
    )
    goal = models.JSONField(null=True, help_text="One that has been set since the run began.")

    def __str__(self) -> str:
        return f"assignment of {self.run_id}"

    @property
    def steer_state(self) -> str | None:
        if self.steers_id is None or self.awaited:
            return None
        steer: Message | None = getattr(self.run, "steer", None)
        if steer is None or steer.position is None:
            return "pending"
        if steer.run is None or not steer.run.ended:
            return "delivered"
        return "answered" if steer.run.status == Run.Status.SUCCEEDED else "failed"
