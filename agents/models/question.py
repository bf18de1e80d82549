"""Questions, requests for approval and proposals that a run puts to a person."""

import uuid
from datetime import timedelta
from typing import Any, Self

from django.db import models
from django.db.models import Case, Prefetch, Q, Value, When
from django.utils import timezone

from agents.models.conversation import Conversation
from jobs.models import Run
from jobs.models.run import LIVE

PROPOSAL_LIFE = timedelta(days=7)


def _is_open() -> Q:
    is_wanted = Q(kind="proposal") | Q(run__status__in=LIVE, run__stop__isnull=True)
    return Q(is_wanted, answered_at=None, expires_at__gt=timezone.now())


class QuestionQuerySet(models.QuerySet["Question"]):
    def open(self) -> Self:
        return self.filter(_is_open())

    def with_chat(self) -> Self:
        """Load each one's conversation, with what its title needs."""
        return self.prefetch_related(Prefetch("conversation", Conversation.objects.with_opening()))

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
    arguments = models.JSONField(null=True, help_text="As the model wrote them.")
    why = models.TextField(
        default="", help_text="What the model wrote beside the call. It is only its claim."
    )
    correction = models.JSONField(
        null=True, help_text="A person's arguments, in place of the model's. `text` and `preview` show these."
    )
    preview = models.JSONField(null=True, help_text="The same as `text`, in its parts and with a title.")
    pin = models.JSONField(null=True, help_text="What the call acts on, as it was when it was made.")
    effect = models.CharField(max_length=20, default="")
    exposed = models.JSONField(null=True, help_text="The conversation's mark, when it asked.")
    digest = models.CharField(
        max_length=64, default="", help_text="Of the model's call, its preview and the agents behind it."
    )
    corrected_digest = models.CharField(max_length=64, default="", help_text="The same, of the correction.")
    note = models.TextField(default="", help_text="Nightcrew's own words on why it is asked again.")
    is_held = models.BooleanField(default=False, help_text="An earlier proposal of its plan has failed.")
    guard = models.UUIDField(null=True, help_text="A proposal's run's, by which its task or chat finds it.")
    repeated_by = models.JSONField(default=list, help_text="The later runs that proposed it while it waited.")
    changed_at = models.DateTimeField(
        null=True, help_text="When a proposal was answered or its action ended. Until then, when it expires."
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
            models.Index(name="question_unanswered", fields=["expires_at"], condition=Q(answered_at=None)),
            models.Index(name="proposal_of_guard", fields=["guard", "changed_at"]),
        ]

    def __str__(self) -> str:
        return self.text[:60]

    def save(self, **options: Any) -> None:
        if self.kind == self.Kind.PROPOSAL and self._state.adding:
            self.guard, self.changed_at = self.run.guard, self.answered_at or self.expires_at
        super().save(**options)

    @property
    def final_arguments(self) -> dict[str, Any]:
        """Those that an approval would have carried out."""
        return dict((self.arguments if self.correction is None else self.correction) or {})

    @property
    def hold(self) -> str:
        """Empty unless it is held. A card or a button carries it, so that it approves only what it showed."""
        return str(int(self.expires_at.timestamp())) if self.is_held else ""
