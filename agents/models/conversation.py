"""Conversations, with their transcripts, inboxes and summaries."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Max, OuterRef, Q, Subquery
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.text import Truncator

from agents.models.agent import Agent
from agents.models.assignment import Assignment
from agents.models.message import Message
from jobs.files.workspace import Workspace
from jobs.models import Run, Task
from jobs.models.subject import Labelled
from jobs.rights import within_reach

if TYPE_CHECKING:
    from django.contrib.auth.models import User


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(within_reach(user, "owner"))

    def with_opening(self) -> Self:
        """Annotate `opening`, the start of its first message, by which one with no title is listed."""
        said = Message.objects.filter(conversation=OuterRef("pk"), position__lte=10, role=Message.Role.USER)
        return self.annotate(opening=Subquery(said.order_by("position").values(start=Left("text", 200))[:1]))


class Conversation(Labelled):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="conversations")
    is_chat = models.BooleanField(
        default=True, editable=False, help_text="A person talks here. If not, it is one run's transcript."
    )
    guard = models.UUIDField(default=uuid.uuid4, editable=False)
    workspace = models.UUIDField(
        default=uuid.uuid4, editable=False, db_index=True, help_text="Its folder, which its jobs share."
    )
    task = models.ForeignKey(
        Task,
        models.SET_NULL,
        null=True,
        editable=False,
        related_name="+",
        help_text="If its runs continue it.",
    )
    lane = models.CharField(max_length=100, default="", editable=False, help_text="Theirs, in that case.")
    wakes = models.IntegerField(default=0, editable=False, help_text="Turns woken since a person last spoke.")
    overrides = models.JSONField(
        default=dict, editable=False, help_text="The model, instructions and bounds of the run that began it."
    )
    venue = models.CharField(
        max_length=100,
        default="",
        editable=False,
        help_text="The service that it is held on, such as Telegram.",
    )
    in_group = models.BooleanField(
        default=False, editable=False, help_text="Others read its replies, so it uses nothing private."
    )
    todos = models.JSONField(default=list, editable=False)
    finished_todos = models.JSONField(default=list, editable=False)
    notes = models.JSONField(default=list, editable=False)
    loaded = models.JSONField(
        default=dict, editable=False, help_text="The tools, skills and rules found so far."
    )
    usual_tools = models.JSONField(
        null=True, editable=False, help_text="What earlier runs of the same work had used when it began."
    )
    summarized_to = models.IntegerField(
        default=0, editable=False, help_text="What its newest summary covers."
    )
    summary_failures = models.IntegerField(default=0, editable=False)
    summary_retry_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects = ConversationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_conversation_a_thread", fields=["task", "lane", "owner"])
        ]
        indexes = [
            models.Index(name="conversation_newest", fields=["is_chat", "created_at"]),
            models.Index(
                name="conversation_of_subject", fields=["subject", "created_at"], condition=~Q(subject="")
            ),
            models.Index(name="chat_of_owner", fields=["owner", "created_at"], condition=Q(is_chat=True)),
        ]

    def __str__(self) -> str:
        return f"conversation {str(self.pk)[:8]}"

    @property
    def heading(self) -> str:
        """Its title, or else its first words."""
        if not (self.title or hasattr(self, "opening")):
            return Conversation.objects.with_opening().get(pk=self.pk).heading
        return self.title or Truncator(" ".join((vars(self)["opening"] or "").split())).chars(90)

    @property
    def files(self) -> Workspace:
        return Workspace(self.workspace)

    def runs(self) -> models.QuerySet[Run]:
        """Its turns, and the jobs that steer it."""
        return Run.objects.filter(pk__in=self.run_ids())

    def run_ids(self) -> models.QuerySet[Assignment, Any]:
        return Assignment.objects.filter(Q(speaks_in=self.pk) | Q(steers=self.pk)).values("run")

    def live_turns(self) -> list[Run]:
        """Return its live turns, starting with the one that holds the lane."""
        turns = Run.objects.live().filter(guard=self.guard, assignment__speaks_in=self.pk)
        return sorted(turns, key=lambda run: (run.behind, run.created_at))

    def transcript(self) -> models.QuerySet[Message]:
        return self.messages.exclude(position=None).order_by("position")

    def newest_summary(self) -> Summary | None:
        return self.summaries.order_by("covers_to").last()

    def inbox(self) -> models.QuerySet[Message]:
        return self.messages.filter(position=None).order_by("pk")

    def unread_by(self, turn: Run | None) -> list[Message]:
        return list(self.inbox().filter(run=turn))

    def receive(self, message: Message) -> None:
        """Put a message in the inbox, or save the changes to one that is there."""
        message.conversation_id = self.pk
        message.save()

    def append(self, message: Message) -> Message:
        """Give a message the next place in the transcript. The caller holds the guard."""
        message.conversation_id, message.position = self.pk, self.last_position() + 1
        message.save()
        return message

    def last_position(self) -> int:
        return self.messages.aggregate(last=Max("position"))["last"] or 0


class Summary(models.Model):
    """Replaces a conversation's messages up to `covers_to` in requests to the model."""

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
