from __future__ import annotations

import uuid
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models.agent import Agent
from jobs import rows
from jobs.models import Run, Task
from jobs.models.run import LIVE
from jobs.rights import within_reach
from jobs.text import storable
from jobs.workspace import Workspace

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from agents.models.summary import Summary


LIVE_TURNS = f"""SELECT id FROM jobs_run JOIN agents_assignment ON run_id = id
    WHERE guard = %s AND status IN {LIVE} AND speaks_in_id = %s"""
NEXT_POSITION = "(SELECT COALESCE(MAX(position), 0) + 1 FROM agents_message WHERE conversation_id = %s)"


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(within_reach(user, "owner"))


class Conversation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="conversations")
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
    todos = models.JSONField(default=list, editable=False)
    finished_todos = models.JSONField(default=list, editable=False)
    notes = models.JSONField(default=list, editable=False)
    loaded = models.JSONField(
        default=dict, editable=False, help_text="The tools, skills and rules found so far."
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
            models.Index(name="chat_of_owner", fields=["owner", "created_at"], condition=Q(is_chat=True)),
        ]

    def __str__(self) -> str:
        return f"conversation {str(self.pk)[:8]}"

    @property
    def files(self) -> Workspace:
        return Workspace(self.workspace)

    def runs(self) -> models.QuerySet[Run]:
        """Its turns, and the jobs that steer it."""
        assignments = Assignment.objects.filter(Q(speaks_in=self) | Q(steers=self))
        return Run.objects.filter(pk__in=assignments.values("run"))

    def live_turns(self) -> list[Run]:
        """The one that holds the lane comes first."""
        found = rows.execute(
            LIVE_TURNS, [rows.param(Conversation, "id", each) for each in (self.guard, self.pk)]
        )
        turns = rows.find(Run, id=tuple(pk for (pk,) in found)) if found else []
        return sorted(turns, key=lambda run: (run.behind, run.created_at))

    def transcript(self) -> models.QuerySet[Message]:
        return self.messages.exclude(position=None).order_by("position")

    def newest_summary(self) -> Summary | None:
        return self.summaries.order_by("covers_to").last()

    def inbox(self) -> models.QuerySet[Message]:
        return self.messages.filter(position=None).order_by("pk")

    def unread_by(self, turn: Run | None) -> list[Message]:
        unread = rows.find(Message, conversation_id=self.pk, position=None, run_id=turn and turn.pk)
        return sorted(unread, key=lambda message: message.pk)

    def receive(self, message: Message) -> None:
        """Put a message in the inbox, or save the changes to one that is there."""
        message.conversation_id = self.pk
        if message.pk:
            message.save()
        else:
            message.make_storable()
            rows.insert(message)

    def append(self, message: Message) -> Message:
        """Give a new message the next place in the transcript. The caller holds the guard."""
        message.conversation_id = self.pk
        message.make_storable()
        return rows.insert(message, position=self._next_position())

    def place(self, message: Message) -> Message:
        """The same, for a message from the inbox."""
        position = self._next_position()
        ((message.position,),) = rows.execute(
            f"UPDATE agents_message SET position = {position.sql} WHERE id = %s RETURNING position",
            [*position.params, message.pk],
        )
        return message

    def last_position(self) -> int:
        following = self._next_position()
        return int(rows.execute(f"SELECT {following.sql}", following.params)[0][0]) - 1

    def _next_position(self) -> rows.Computed:
        return rows.Computed(NEXT_POSITION, [rows.param(Conversation, "id", self.pk)])


class Message(models.Model):
    """Once it has a position it is a part of the transcript, for good. Until then it is in the inbox."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        TOOL = "tool"
        STEER = "steer"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages", db_index=False)
    position = models.IntegerField(null=True)
    role = models.CharField(max_length=10, choices=Role)
    text = models.TextField()
    run = models.ForeignKey(
        Run, models.SET_NULL, null=True, related_name="messages", help_text="The run that wrote or reads it."
    )
    calls = models.JSONField(default=list, help_text="An assistant's tool calls: id, tool and arguments.")
    answers = models.JSONField(null=True, help_text="The call that a tool message answers: id, tool and ok.")
    source_run = models.OneToOneField(
        Run,
        models.SET_NULL,
        null=True,
        related_name="steer",
        help_text="The job whose outcome a steer carries.",
    )
    images = models.JSONField(default=list, help_text="media_type, and data in base64.")
    files = models.JSONField(default=list, help_text="The paths of the workspace files that came with it.")
    reasoning = models.TextField(default="")
    opaque = models.JSONField(default=dict, help_text="What the model that wrote it wants back unchanged.")
    cut_short = models.BooleanField(default=False, help_text="By the limit on steps or on output.")
    speaker = models.CharField(max_length=150, default="")
    source = models.CharField(max_length=100, default="", help_text="Where it was said.")
    quiet = models.BooleanField(default=False, help_text="It wakes nobody.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_message_a_place", fields=["conversation", "position"])
        ]

    def __str__(self) -> str:
        return f"{self.role} message {self.pk}"

    def save(self, **options: Any) -> None:
        self.make_storable()
        super().save(**options)

    def make_storable(self) -> None:
        for name in ("text", "reasoning", "calls", "answers", "opaque"):
            if value := getattr(self, name):
                setattr(self, name, storable(value))

    @cached_property
    def derived(self) -> dict[object, Any]:
        """What has been worked out from it, so that a step costs the same however many came before."""
        return {}

    @property
    def dated_text(self) -> str:
        """How a model learns the time, with nothing in a request that changes from step to step."""
        if not self.position:
            return self.text
        who = f" by {self.speaker} via {self.source}," if self.speaker else ""
        files = "".join(f"\n(Attached, in the workspace: {path})" for path in self.files)
        return f"{self.text}\n{files}\n(Sent{who} {self.created_at:%A %Y-%m-%d %H:%M} UTC)"

    @property
    def is_final(self) -> bool:
        return self.role == self.Role.ASSISTANT and not self.calls


class Assignment(models.Model):
    """Where a run stands among conversations, of which `jobs` knows nothing."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    speaks_in = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="speakers")
    steers = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="steerers")
    awaited = models.BooleanField(
        default=False, help_text="Its parent's call waits for it, so its outcome is a result and not a steer."
    )
    batch = models.IntegerField(
        null=True, help_text="For a delegate, the position of the reply that sent it."
    )
    follow_ups = models.JSONField(default=list, help_text="What it has been told before it began.")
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
