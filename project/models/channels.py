"""A channel, the people who have paired with it, and their chats on it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Self

from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import get_random_string

from agents.models import Agent, Conversation
from jobs.models import Worker
from jobs.models.access import HEADER_VALUE, IntegrationWithSecrets
from jobs.models.validators import has_moved, stored_copy
from jobs.network import validate_base_url
from project.channels import messengers
from project.channels.messengers.base import Messenger, Place

CODE_LETTERS, CODE_LENGTH, CODE_LIFE = "ABCDEFGHJKMNPQRSTUVWXYZ23456789", 12, timedelta(minutes=15)


class Channel(IntegrationWithSecrets):
    """A bot on a chat service, through which people talk to an agent."""

    kind = models.CharField(max_length=50)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    base_url = models.CharField(
        "base URL",
        max_length=500,
        blank=True,
        validators=[validate_base_url],
        help_text="In place of the service's own address.",
    )
    everyone = models.BooleanField(default=True, help_text="Every user may pair with it.")
    enabled = models.BooleanField(default=True)

    def save(self, **options: Any) -> None:
        if has_moved(self, "sealed_secrets_json", "base_url"):
            self.secrets_json = ""
        super().save(**options)

    def clean(self) -> None:
        if (stored := stored_copy(self)) and stored.kind != self.kind:
            raise ValidationError({"kind": "It cannot be changed, since people have paired on that service."})
        wanted = messengers.named(self.kind).secret_names
        given = {} if has_moved(self, "sealed_secrets_json", "base_url") else self.secrets
        if given.keys() != set(wanted) or not all(map(HEADER_VALUE.fullmatch, given.values())):
            again = ", also when you change its address" if stored else ""
            raise ValidationError(f"A {self.kind} channel needs the secrets {' and '.join(wanted)}{again}.")

    @staticmethod
    def require_agent_for(agent: Agent, everyone: bool, users: Iterable[User]) -> None:
        """Each person talks to the agent of that name that they can use, so those let in must have one."""
        namesakes = Agent.objects.filter(name=agent.name)
        if namesakes.filter(owner=None).exists():
            return
        people = get_user_model()._default_manager.filter(is_active=True, nightcrew_account=None)
        people = people if everyone else people.filter(pk__in=[each.pk for each in users])
        if left_out := people.exclude(pk__in=namesakes.values("owner")).count():
            problem = f"The agent {agent} is private, so {left_out} of the channel's users could not pair."
            advice = f"Share it, or turn off everyone and list only {agent.owner} in users."
            raise ValidationError({"agent": f"{problem} {advice}"})

    def connect(self) -> Messenger:
        secrets = {name: value.strip() for name, value in self.secrets.items()}
        return messengers.named(self.kind)(secrets, self.base_url.rstrip("/"))

    @property
    def bot(self) -> str:
        return self.listener.bot if hasattr(self, "listener") else ""

    @property
    def problem(self) -> str:
        """Why it is not listening, or empty if it is."""
        if not self.enabled:
            return "It is disabled."
        worker = self.listener.worker_id if hasattr(self, "listener") else None
        if not (worker and Worker.alive().filter(pk=worker).exists()):
            return "No worker is listening to it yet."
        return self.listener.problem

    def new_code(self, user: User) -> Pairing:
        """Return a pairing with a `code`, which is shown only now. The user's earlier code is void."""
        if not self.usable_by(user):
            raise PermissionDenied(f"{user} may not use the channel {self}.")
        if not Agent.objects.named(self.agent.name, user):
            raise ValidationError(f"The agent of the channel {self} is private. Ask its owner to share it.")
        self.pairings.filter(user=user, account="").delete()
        pairing = Pairing(channel=self, user=user, expires_at=timezone.now() + CODE_LIFE)
        pairing.code = get_random_string(CODE_LENGTH, CODE_LETTERS)
        pairing.digest = digest_of(pairing.code)
        pairing.save()
        return pairing


def digest_of(code: str) -> str:
    return hashlib.sha256(code.strip().upper().encode()).hexdigest()


class Listener(models.Model):
    """The one worker that listens to a channel, and how it fares. Editing the channel leaves this alone."""

    channel = models.OneToOneField(Channel, models.CASCADE, primary_key=True)
    worker = models.ForeignKey(
        Worker, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    cursor = models.JSONField(default=dict, help_text="Where the service's updates have been read to.")
    bot = models.CharField(max_length=200, default="")
    problem = models.TextField(default="")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"listener of {self.channel}"


class PairingQuerySet(models.QuerySet["Pairing"]):
    def paired(self) -> Self:
        return self.exclude(account="")

    def in_force(self) -> Self:
        """A user who is deactivated, or may no longer use the channel, is a stranger again."""
        may_use = Q(channel__everyone=True) | Q(user__is_superuser=True) | Q(channel__users=models.F("user"))
        found = self.paired().filter(may_use, user__is_active=True)
        return found.distinct().select_related("user", "channel")


class Pairing(models.Model):
    """An account on the service that acts as a user. Until its code has been sent it has no account."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="pairings")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, default="")
    expires_at = models.DateTimeField(null=True, help_text="Its code does.")
    account = models.CharField(max_length=100, default="", help_text="Its id on the service.")
    label = models.CharField("name there", max_length=200, default="")
    address = models.CharField(max_length=100, default="", help_text="Of its private chat with the bot.")
    # The installation's ceiling, and its period, that the user was last told of here.
    ceiling_told = models.TextField(default="", editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    code = ""
    objects = PairingQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        verbose_name = "paired account"
        constraints = [
            models.UniqueConstraint(
                name="one_user_an_account", fields=["channel", "account"], condition=~Q(account="")
            )
        ]

    def __str__(self) -> str:
        return f"{self.label or self.account} on {self.channel}"


class Chat(models.Model):
    """Where a conversation is held. In a group each person has their own, since it runs with their rights."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True, related_name="+")
    pairing = models.ForeignKey(Pairing, models.CASCADE, related_name="chats")
    address = models.CharField(max_length=100)
    thread = models.CharField(max_length=100, default="")
    is_current = models.BooleanField(default=True, help_text="If not, only its late replies still go out.")
    sent_to = models.IntegerField(default=0, help_text="The position up to which replies have been queued.")
    progress = models.CharField(max_length=100, default="", help_text="The id of its progress message.")

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                name="one_current_chat", fields=["pairing", "address", "thread"], condition=Q(is_current=True)
            )
        ]

    def __str__(self) -> str:
        return f"chat {self.address}"

    @property
    def place(self) -> Place:
        return Place(self.address, self.thread)


class Received(models.Model):
    """An update that has been read, so that it is not read again."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(name="one_reading_an_update", fields=["channel", "key"])]

    def __str__(self) -> str:
        return self.key
