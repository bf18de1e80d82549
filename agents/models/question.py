"""Questions, requests for approval and proposals that a run puts to a person."""

import uuid
from typing import Self

from django.db import models
from django.db.models import Case, Q, Value, When
from django.utils import timezone

from agents.models.conversation import Conversation
from jobs.models import Run
from jobs.models.run import LIVE


def _is_open() -> Q:
    is_wanted = Q(kind="proposal") | Q(run__status__in=LIVE, run__stop__isnull=True)
    return Q(is_wanted, answered_at=None, expires_at__gt=timezone.now())


class QuestionQuerySet(models.QuerySet["Question"]):
    def open(self) -> Self:
        return self.filter(_is_open())

    def with_status(self) -> Self:
        """Annotate `status`. It is not stored, so nothing has to close a question when its run ends."""
        cases = When(_is_open(), Value("open")), When(answered_at__isnull=False, then=Value("answered"))
        return self.annotate(status=Case(*cases, default=Value("expired")))


class Question(models.Model):
    class Kind(models.TextChoices):
        QUESTION = "question"
        APPROVAL = "approval"
        PROPOSAL = "proposal"  # a call that nobody waits for. It outlives its run

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="questions")
    run = models.ForeignKey(Run, models.CASCADE, related_name="questions", db_index=False)
    key = models.CharField(max_length=100, help_text="Of the call that asks it.")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.QUESTION)
    text = models.TextField(help_text="For an approval or a proposal, what would happen.")
    tool = models.TextField(default="")
    arguments = models.JSONField(null=True)
    preview = models.JSONField(null=True, help_text="The same as `text`, in its parts and with a title.")
    pin = models.JSONField(null=True, help_text="What the call acts on, as it was when it was made.")
    effect = models.CharField(max_length=20, default="")
    exposed = models.JSONField(null=True, help_text="The conversation's mark, when it asked.")
    digest = models.CharField(
        max_length=64, default="", help_text="Of a proposal's call, its preview and the agents behind it."
    )
    action = models.OneToOneField(
        Run, models.SET_NULL, null=True, related_name="proposal", help_text="It carries out the proposal."
    )
    approved = models.BooleanField(null=True)
    options = models.JSONField(default=list)
    answer = models.TextField(default="")
    answered_by = models.CharField(max_length=150, default="")
    answered_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    objects = QuestionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_question_a_call", fields=["run", "key", "kind"])]
        indexes = [
            models.Index(name="question_unanswered", fields=["expires_at"], condition=Q(answered_at=None))
        ]

    def __str__(self) -> str:
        return self.text[:60]
