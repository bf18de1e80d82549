"""What runs are given access to: service accounts, secrets and MCP servers."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models, transaction
from django.db.models import Q

from jobs.db.secrets import Sealed
from jobs.models.validators import (
    UniquelyNamed,
    between,
    has_moved,
    stored_copy,
    validate_name,
    validate_username,
)
from jobs.network import validate_base_url, validate_url
from jobs.rights import EFFECTS, HOST_PERMISSION, Effect

if TYPE_CHECKING:
    from django.contrib.auth.models import User

T = TypeVar("T", bound="Integration")

validate_variable = RegexValidator(
    r"\A(?!NIGHTCREW_)[A-Za-z_][A-Za-z0-9_]*\Z",
    "Give the name of an environment variable, such as API_KEY, that does not begin with NIGHTCREW_.",
)
validate_scopes = RegexValidator(
    r"\A[ !#-\[\]-~]+\Z", "Give names in ASCII with spaces between, and no quotes or backslashes."
)
HEADER_NAME, HEADER_VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[ -~]+")


class ServiceAccount(models.Model):
    """A user that tasks can run as. Its members have all of its rights."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="nightcrew_account")
    members = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, related_name="nightcrew_memberships"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.user.get_username()

    def validate_name(self, name: str) -> None:
        """An account's name is its user's, so no other user may have it."""
        if get_user_model()._default_manager.filter(username=name).exclude(pk=self.user_id).exists():
            raise ValidationError("A user has this name.")
        validate_username(name)


class Secret(UniquelyNamed):
    """An environment variable for the processes of those of its owner's tasks that list it."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100, validators=[validate_variable])
    sealed_value = models.TextField(editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    value = Sealed()

    class Meta:
        constraints = [models.UniqueConstraint(name="one_secret_a_name", fields=["owner", "name"])]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if not self.sealed_value:
            raise ValidationError({"value": "This field is required."})


class IntegrationQuerySet(models.QuerySet[T]):
    def usable_by(self, *users: User) -> Self:
        """Filter to the integrations that at least one of these users may use."""
        if any(user.is_superuser for user in users):
            return self.all()
        return self.filter(Q(everyone=True) | Q(users__in=users)).distinct()


class Integration(models.Model):
    """An outside service that an operator registers, with the users who may use it."""

    name = models.CharField(max_length=100, unique=True, validators=[validate_name])
    everyone = models.BooleanField(default=False, help_text="Everyone may use it.")
    users = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, related_name="+", help_text="Who else, besides superusers."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[Any] = IntegrationQuerySet.as_manager()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def usable_by(self, user: User) -> bool:
        return bool(type(self).objects.usable_by(user).filter(pk=self.pk).exists())


class IntegrationWithSecrets(Integration):
    sealed_secrets_json = models.TextField(editable=False, default="")

    secrets_json = Sealed()

    class Meta:
        abstract = True

    @property
    def secrets(self) -> dict[str, str]:
        """HTTP headers or, for a program, environment variables."""
        return dict(json.loads(self.secrets_json or "{}"))

    @secrets.setter
    def secrets(self, values: object) -> None:
        if not (isinstance(values, dict) and all(isinstance(value, str) for value in values.values())):
            raise ValidationError("Give an object whose values are strings.")
        self.secrets_json = json.dumps(values) if values else ""


class McpServer(IntegrationWithSecrets):
    url = models.CharField(
        "URL", max_length=500, blank=True, validators=[validate_url], help_text="Streamable HTTP."
    )
    argv = models.JSONField(default=list, blank=True, help_text="Or a program that speaks MCP on stdio.")
    effects = models.JSONField(
        default=dict,
        blank=True,
        help_text='{"TOOL": "read", "*": "mutate"}. Otherwise as the server says, or destructive.',
    )
    timeout = models.IntegerField(
        default=120,
        validators=between(1, 3600),
        help_text="Seconds, for an agent's call.",
    )
    oauth = models.BooleanField("OAuth", default=False, help_text="Each user connects their own account.")
    scopes = models.CharField(
        max_length=1000,
        blank=True,
        validators=[validate_scopes],
        help_text="With spaces between. Empty means those that the server asks for.",
    )
    issuer = models.CharField(
        max_length=500,
        blank=True,
        validators=[validate_base_url],
        help_text="The authorization server. Empty means the one that the server names.",
    )
    published_issuer = models.CharField(
        max_length=500,
        blank=True,
        default="",
        validators=[validate_base_url],
        help_text="Only if the issuer goes by another address in its own metadata: that address.",
    )
    client_id = models.CharField(
        "client ID", max_length=500, blank=True, help_text="Empty means that Nightcrew registers itself."
    )
    sealed_client_secret = models.TextField(editable=False, default="")
    listed_tools = models.JSONField(null=True, editable=False, help_text="When it was last asked, if ever.")

    client_secret = Sealed()

    class Meta:
        verbose_name = "MCP server"

    @transaction.atomic
    def save(self, **options: Any) -> None:
        if has_moved(self, "sealed_secrets_json", "url", "argv"):
            self.secrets_json = ""
        if has_moved(self, "sealed_client_secret", "issuer", "client_id"):
            self.client_secret = ""
        if (stored := stored_copy(self)) and stored.audience != self.audience:
            self.mcp_grants.all().delete()
            self.flows.all().delete()
        if stored and (stored.url, stored.argv, stored.oauth) != (self.url, self.argv, self.oauth):
            self.listed_tools = None
        super().save(**options)

    @property
    def needs_consent(self) -> bool:
        return self.oauth

    @property
    def audience(self) -> tuple[object, ...]:
        """What users have consented to. Their grants do not outlast a change of it."""
        return self.oauth, self.url, self.issuer, self.published_issuer, self.client_id

    def clean(self) -> None:
        self.argv, self.effects = self.argv or [], self.effects or {}
        if not (isinstance(self.effects, dict) and all(each in EFFECTS for each in self.effects.values())):
            raise ValidationError({"effects": f"Give an object whose values are among {', '.join(EFFECTS)}."})
        if not (isinstance(self.argv, list) and all(isinstance(word, str) for word in self.argv)):
            raise ValidationError({"argv": "Give a list of strings."})
        if bool(self.url) == bool(self.argv):
            raise ValidationError({"url": "Give either url or argv."})
        if not all(map(HEADER_NAME.fullmatch, self.secrets)):  # the message must not quote it
            raise ValidationError({"secrets": "A name holds a space or a colon. Write each as NAME=value."})
        self._clean_oauth()

    def _clean_oauth(self) -> None:
        if self.oauth and not self.url:
            raise ValidationError({"oauth": "Only a server with a url can take OAuth."})
        if self.client_id and not self.issuer:
            raise ValidationError(
                {"issuer": "Name the authorization server at which the client is registered."}
            )
        if self.published_issuer and not self.issuer:
            raise ValidationError({"issuer": "Name the authorization server that has the published issuer."})
        if self.client_id and not self.oauth:
            raise ValidationError({"client_id": "It is used only with oauth."})
        keeps_secret = self.sealed_client_secret and not has_moved(self, "sealed_client_secret", "client_id")
        if keeps_secret and not self.client_id:
            raise ValidationError({"client_id": "A client secret needs its client's ID."})

    def tools_for(self, user: User | None) -> list[dict[str, str]] | None:
        """Each one's name, description and effect, or None if unknown. With OAuth, users have their own."""
        holder = self.mcp_grants.filter(user=user).first() if self.oauth else self
        if holder is None or holder.listed_tools is None:
            return None
        return [
            each | {"effect": self.effect_of(each["name"], each["effect"])} for each in holder.listed_tools
        ]

    def effect_of(self, tool: str, claimed: Effect) -> Effect:
        effect: Effect = self.effects.get(tool) or self.effects.get("*") or claimed
        return effect

    @staticmethod
    def may_set_argv(user: User) -> bool:
        """A server with `argv` is a program that runs on the host, outside the sandbox."""
        return user.has_perm(HOST_PERMISSION)

    def editable_by(self, user: User) -> bool:
        return not self.argv or self.may_set_argv(user)
