"""The messages of a conversation."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any, TypedDict

from django.db import models
from django.utils import timezone

from jobs.models import Run
from jobs.models.schedules import local_time
from jobs.text.storable import storable

FROM_THE_SYSTEM = "[From the system, not from the user.]"
SYSTEM = "nightcrew."  # how the `source` of Nightcrew's own notices begins
SCRIPT = "script"  # the role of a script's calls and their results, which no model is sent
WITHIN_A_STEP = ("tool", SCRIPT)  # the roles that may come between a reply and its last result
FROM_A_SCRIPT = SYSTEM + SCRIPT  # the `source` of the reply that a run's script gives
PINNED = SYSTEM + "pinned"  # a `source`. The latest such message is in every request, however old it is
ASIDE = "aside"  # among a result's facts, or in a notice's `opaque`


class ToolCall(TypedDict):
    id: str
    tool: str
    arguments: str  # as the model wrote them, which may not be JSON


def notice(subject: str, text: str, aside: str = "") -> Message:
    message = Message(role=Message.Role.USER, text=f"{FROM_THE_SYSTEM} {text}", source=SYSTEM + subject)
    if aside:
        message.text, message.opaque = f"{message.text}\n{aside}", {ASIDE: aside}
    return message


class Message(models.Model):
    """A message waits in the inbox until it gets a position, and then stays in the transcript for good."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"
        TOOL = "tool"
        STEER = "steer"
        SCRIPT = SCRIPT

    conversation = models.ForeignKey("Conversation", models.CASCADE, related_name="messages", db_index=False)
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
    preamble = models.JSONField(
        default=list,
        help_text="What the model was told just before this reply, as pairs of subject and text.",
    )
    token_ratio = models.FloatField(
        default=1, help_text="For a reply: its request's tokens by the server's count, over the estimate."
    )
    cut_short = models.BooleanField(
        default=False,
        help_text="A reply, by the limit on steps or output. A request, by being moved to a file.",
    )
    speaker = models.CharField(max_length=150, default="")
    source = models.CharField(max_length=100, default="", help_text="Where it was said.")
    stopped = models.BooleanField(default=False, help_text="The turn that had it was stopped.")
    addresses = models.JSONField(default=list, help_text="Those that it gives, and no exposed model wrote.")
    links = models.JSONField(default=list, help_text="Addresses that a stranger's text in it offers.")
    private = models.BooleanField(default=False, help_text="It holds the user's files, memories or the like.")
    quiet = models.BooleanField(default=False, help_text="It wakes nobody.")
    created_at = models.DateTimeField(default=timezone.now)

    zone = "UTC"  # in which a model is shown its time

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_message_a_place", fields=["conversation", "position"])
        ]
        indexes = [
            models.Index(name="message_stopped", fields=["conversation"], condition=models.Q(stopped=True)),
            models.Index(name="message_pinned", fields=["conversation"], condition=models.Q(source=PINNED)),
        ]

    def __str__(self) -> str:
        return f"{self.role} message {self.pk}"

    def save(self, **options: Any) -> None:
        self.make_storable()
        super().save(**options)

    def make_storable(self) -> None:
        fields = vars(self)
        for name in ("text", "reasoning", "calls", "answers", "opaque", "addresses", "links", "preamble"):
            if value := fields.get(name):
                fields[name] = storable(value)

    def reworded(self, text: str, **changes: Any) -> Message:
        """A copy for a request, without its images unless they are given. The transcript stays as it is."""
        changed = copy.copy(self)
        vars(changed).update({"text": text, "images": [], "derived": {}} | changes)
        return changed

    @cached_property
    def derived(self) -> dict[object, Any]:
        """A cache of its size and wire formats, so that a step need not compute them for every message."""
        return {}

    @property
    def dated_text(self) -> str:
        """Its text with the time it was sent, which tells a model the time and keeps requests cacheable."""
        if not self.position:
            return self.text
        who = f" by {self.speaker} via {self.source}," if self.speaker else ""
        files = "".join(f"\n(Attached, in the workspace: {path})" for path in self.files)
        return f"{self.text}\n{files}\n(Sent{who} {local_time(self.created_at, self.zone)})"

    @property
    def aside(self) -> str:
        """The part of its text that is only for the model, such as how to go on."""
        return str((self.answers or self.opaque).get(ASIDE, ""))

    @property
    def is_request(self) -> bool:
        """Whether it is a person's message or a run's prompt, and not one of Nightcrew's notices."""
        return self.role == self.Role.USER and not self.source.startswith(SYSTEM)

    @property
    def is_final(self) -> bool:
        return self.role == self.Role.ASSISTANT and not self.calls
