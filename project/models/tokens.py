import hashlib
import secrets
from typing import Self

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone

from agents.models.agent import DEFAULT, Agent, require_names
from jobs.models.subject import SUBJECT_LENGTH, validate_subject
from jobs.rights import for_subject
from jobs.schemas import field_errors


class Scope(models.TextChoices):
    READ = "read", "Read: see all that its user can"
    RUN = "run", "Run: start, schedule and stop agents' work, and talk to them"
    APPROVE = "approve", "Approve: answer approvals and proposals"
    MANAGE = "manage", "Manage: all else, such as changing agents and running programs on the host"


def all_scopes() -> list[str]:
    return list(Scope.values)


def checked_scopes(scopes: object) -> list[str]:
    """Return them once each, in their usual order."""
    if not (isinstance(scopes, list) and scopes and all(each in Scope.values for each in scopes)):
        raise ValidationError({"scopes": f"Give one or more of: {', '.join(Scope.values)}."})
    return [each for each in Scope.values if each in scopes]


class TokenQuerySet(models.QuerySet["Token"]):
    def valid(self) -> Self:
        unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
        return self.filter(unexpired, user__is_active=True).select_related("user")


class Token(models.Model):
    """An API token. Only its hash is kept: it is random and long, so a fast hash is enough."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100, blank=True, help_text="What it is for.")
    expires_at = models.DateTimeField(null=True, blank=True, help_text="Empty means never.")
    scopes = models.JSONField(default=all_scopes, help_text="What it may do, within its user's own rights.")
    subject = models.CharField(
        max_length=SUBJECT_LENGTH,
        blank=True,
        default="",
        validators=[validate_subject],
        help_text="Your id for one of your customers. The token then reaches only what is theirs.",
    )
    agents = models.JSONField(
        default=list, blank=True, help_text="The names of the agents that a subject may talk to."
    )
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=10, editable=False, help_text="Its first characters, to know it by.")
    made_by = models.ForeignKey(
        "self",
        models.CASCADE,
        null=True,
        editable=False,
        related_name="made",
        help_text="The token that asked for this one. Revoking that one revokes this one too.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TokenQuerySet.as_manager()

    class Meta:
        permissions = [("use_console", "Can use Nightcrew's console, and so make agents and tokens")]

    def __str__(self) -> str:
        return f"{self.prefix}…"

    def clean(self) -> None:
        self.scopes = checked_scopes(self.scopes)
        self.agents = self.agents or ([DEFAULT] if self.subject else [])
        require_names(self.agents, "agents")
        if self.agents and not self.subject:
            raise ValidationError({"agents": "Only a subject's token can be confined to some agents."})
        for name in self.agents if self.user_id else ():
            with field_errors("agents"):
                Agent.objects.require(name, self.user)

    @property
    def bearer(self) -> User:
        return for_subject(self.user, self.subject) if self.subject else self.user

    def chain(self) -> list["Token"]:
        """This token, its maker, that one's maker and so on."""
        return [self, *(self.made_by.chain() if self.made_by else [])]

    def issue(self) -> str:
        """Save the token, and return its secret for the only time."""
        secret = f"nc_{secrets.token_urlsafe(32)}"
        self.digest, self.prefix = _digest(secret), secret[:9]
        self.save()
        return secret

    @classmethod
    def find(cls, secret: str) -> "Token | None":
        return cls.objects.valid().filter(digest=_digest(secret)).first()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
