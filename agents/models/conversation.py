"""Conversations, with their transcripts, inboxes and summaries."""

from __future__ import annotations

import uuid
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Case, Exists, F, Max, OuterRef, Q, Subquery, Value, When
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Greatest, Left, NullIf
from django.utils import timezone
from django.utils.text import Truncator

from agents.models.agent import Agent
from agents.models.assignment import Assignment
from agents.models.message import SYSTEM, Message
from jobs.files.workspace import Workspace
from jobs.models import Run, Task
from jobs.models.subject import Labelled
from jobs.rights import within_reach

if TYPE_CHECKING:
    from django.contrib.auth.models import User

NEWS = Q(role=Message.Role.STEER) | Q(role=Message.Role.ASSISTANT, calls=[])
REQUEST = Q(role=Message.Role.USER) & ~Q(source__startswith=SYSTEM)
IS_READ_HERE = Q(is_chat=True, subject="", venue="")  # and not by a customer, or on a chat service
SOURCES_HERE = ("console", "api", "")  # any other client, such as a terminal, shows its own replies
ID: Any = models.BigIntegerField()


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(within_reach(user, "owner"))

    def with_opening(self) -> Self:
        """Annotate `opening`, the start of its first message, by which one with no title is listed."""
        said = Message.objects.filter(conversation=OuterRef("pk"), position__lte=10, role=Message.Role.USER)
        start = Coalesce(
            NullIf(Left("text", 200), Value("")), KT("files__0"), output_field=models.TextField()
        )
        return self.annotate(opening=Subquery(said.order_by("position").values(start=start)[:1]))

    def with_news(self) -> Self:
        """Annotate `last_message_at` and `unread`. Both are worked out here, so that no turn writes them."""
        messages = Message.objects.filter(conversation=OuterRef("pk"))
        latest = messages.order_by(F("position").desc(nulls_first=True)).values("created_at")[:1]
        # The owner's own last word counts as reading, and a step amid a turn is no news.
        last_said = messages.filter(NEWS | REQUEST, position__gt=0).order_by("-position")
        asked_elsewhere = Message.objects.filter(REQUEST, run=OuterRef("run")).exclude(
            source__in=SOURCES_HERE
        )
        news = Case(When(NEWS & ~Exists(asked_elsewhere), "pk"), default=0, output_field=ID)
        last_news = Subquery(last_said.values(news=news)[:1])
        waiting = messages.filter(position=None, role=Message.Role.STEER, pk__gt=OuterRef("read_to"))
        has_news = Q(read_to__lt=last_news) | Exists(waiting)
        return self.annotate(
            last_message_at=Greatest(Coalesce(Subquery(latest), "created_at"), "created_at"),
            unread=Case(When(IS_READ_HERE & has_news, True), default=False),
        )

    def mark_read(self) -> None:
        newest = Message.objects.filter(conversation=OuterRef("pk")).order_by().values("conversation")
        self.update(read_to=Coalesce(Subquery(newest.annotate(last=Max("pk")).values("last")), "read_to"))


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
    read_to = models.BigIntegerField(
        default=0, editable=False, help_text="The id of the newest message that its owner has been shown."
    )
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
        return self.heading or f"conversation {str(self.pk)[:8]}"

    def __repr__(self) -> str:
        return f"<Conversation {self.pk}>"  # for logs, which get no query and none of its words

    @property
    def heading(self) -> str:
        """Its title, or else its first words."""
        if self.title:
            return self.title
        stored = Conversation.objects.with_opening().filter(pk=self.pk).values_list(F("opening"), flat=True)
        opening = vars(self)["opening"] if hasattr(self, "opening") else stored.first()
        return Truncator(" ".join((opening or "").split())).chars(90)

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
