"""What leads into a task and out of it: triggers, webhooks and destinations."""

from __future__ import annotations

import base64
import binascii
import posixpath
import secrets
import uuid
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from yarl import URL

from jobs import extras
from jobs.conf import conf
from jobs.db.guard import CHAINS, locked
from jobs.db.secrets import Sealed
from jobs.models.access import Integration
from jobs.models.task import Task
from jobs.models.validators import between, stored_copy
from jobs.network import validate_public_url
from jobs.registry import find_job

MAX_PATHS = 100


class On(models.TextChoices):
    SUCCESS = "success"
    NEWS = "news"  # a success that is not silent
    ERROR = "error"
    ALWAYS = "always"

    @classmethod
    def matching(cls, status: str, silent: bool = False) -> list[On]:
        success = [cls.SUCCESS] if silent else [cls.SUCCESS, cls.NEWS]
        return [*{"succeeded": success, "failed": [cls.ERROR]}.get(status, []), cls.ALWAYS]


class Signed(models.Model):
    """A webhook or a destination, which has a secret to sign requests with."""

    sealed_secret = models.TextField(editable=False, default="")

    secret = Sealed()
    new_secret: str | None = None  # only on the instance that made it

    class Meta:
        abstract = True

    def renew_secret(self) -> None:
        """The caller saves."""
        self.secret = self.new_secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"


class Trigger(models.Model):
    upstream = models.ForeignKey(Task, models.CASCADE, related_name="triggers")
    on = models.CharField(max_length=10, choices=On, default=On.SUCCESS)
    task = models.ForeignKey(Task, models.CASCADE, related_name="triggered_by")
    input = models.JSONField(default=dict, blank=True, help_text="Merged over that task's input.")
    files = models.BooleanField(default=False, help_text="That task's run gets a copy of this run's files.")
    paths = models.JSONField(
        "only these", default=list, blank=True, help_text="Files or folders, one a line. With none, all."
    )

    def __str__(self) -> str:
        return f"{self.upstream} → {self.task}"

    def save(self, **options: Any) -> None:
        with locked(CHAINS):  # or two saves could each close half of a cycle
            self.clean()
            super().save(**options)

    def definition(self) -> dict[str, Any]:
        """Without the fields that are at their defaults."""
        more = {"input": self.input, "files": self.passes}
        return {"on": self.on, "task": self.task.name} | {name: each for name, each in more.items() if each}

    @property
    def passes(self) -> bool | list[str]:
        """The paths that it passes on, or else whether it passes on all files."""
        return self.files and (self.paths or True)

    def merged_input(self) -> dict[str, Any]:
        """Return the input of the run that it starts, or raise if the job would refuse that."""
        if not isinstance(self.input, dict):
            raise ValidationError({"input": "Must be a JSON object."})
        merged: dict[str, Any] = self.task.input | self.input
        if self.input:
            find_job(self.task.kind).validate(self.task.principal, merged)
        return merged

    def clean(self) -> None:
        self.input = {} if self.input is None else self.input
        self.paths = self.paths or []
        _check_paths(self.paths)
        if self.paths and not self.files:
            raise ValidationError("Turn on Files, or name none.")
        if not (self.task_id and self.upstream.owner_id):
            return
        if self.task.owner_id != self.upstream.owner_id:
            raise ValidationError("A task can trigger only tasks of the same owner.")
        self.task.require_editor(self.upstream.owner)
        self.merged_input()
        paths = {self.task.pk: [self.upstream.name, self.task.name]}
        for task_id in (reached := [self.task.pk]):
            if task_id == self.upstream.pk:
                raise ValidationError(f"That would make a cycle: {' → '.join(paths[task_id])}.")
            for trigger in (
                Trigger.objects.filter(upstream=task_id).exclude(task__in=paths).select_related("task")
            ):
                paths[trigger.task_id] = [*paths[task_id], trigger.task.name]
                reached.append(trigger.task_id)


class NotificationTarget(Integration):
    """An Apprise address: Slack, e-mail and the rest. It holds credentials, so it is never shown."""

    sealed_url = models.TextField(editable=False)

    url = Sealed()

    def save(self, **options: Any) -> None:
        if (stored := stored_copy(self)) and stored.sealed_url != self.sealed_url:
            self.destination_set.update(failure="")  # it was the old address's
        super().save(**options)

    def clean(self) -> None:
        if problem := extras.missing("notifications"):
            raise ValidationError(problem)
        import apprise  # slow to import

        if not (self.sealed_url and apprise.Apprise().add(self.url)):
            raise ValidationError({"url": "Give an address that Apprise knows, such as slack://A/B/C."})


class Destination(Signed):
    """Where a task's results go: to a webhook or to a target."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="destinations")
    on = models.CharField(max_length=10, choices=On, default=On.ALWAYS)
    url = models.CharField("URL", max_length=2000, blank=True, validators=[validate_public_url])
    target = models.ForeignKey(NotificationTarget, models.PROTECT, null=True, blank=True)
    failure = models.TextField(
        default="", editable=False, help_text="Why the last try to deliver failed, if it did."
    )

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="a_url_or_a_target",
                condition=Q(url="", target__isnull=False) | (~Q(url="") & Q(target=None)),
                violation_error_message="Give either a url or a target.",
            )
        ]

    def __str__(self) -> str:
        return str(self.target or self.url)

    def save(self, **options: Any) -> None:
        if self.url and not self.sealed_secret:
            self.renew_secret()
        if (stored := stored_copy(self)) and (stored.url, stored.target_id) != (self.url, self.target_id):
            self.failure = ""  # it was the old address's
        super().save(**options)

    @property
    def label(self) -> str:
        """Without the path, which may hold a secret."""
        return str(self.target or URL(self.url).origin())

    def definition(self) -> dict[str, Any]:
        return {"url": self.url, "target": self.target and self.target.name, "on": self.on}

    def clean(self) -> None:
        if self.target and self.task.owner_id and not self.target.usable_by(self.task.owner):
            raise ValidationError(f"{self.task.owner} may not use the target {self.target}.")


class Webhook(Signed):
    """An address at which a signed POST starts a task."""

    class Signature(models.TextChoices):
        STANDARD = "standard", "Standard Webhooks"
        GITHUB = "github", "GitHub"
        STRIPE = "stripe", "Stripe"
        SLACK = "slack", "Slack"
        HEADER = "header", "The secret itself, in a header"

    address = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)
    task = models.OneToOneField(Task, models.CASCADE, related_name="webhook")
    signature = models.CharField(max_length=10, choices=Signature, default=Signature.STANDARD)
    header = models.CharField(
        max_length=100,
        default="Authorization",
        blank=True,
        validators=[RegexValidator(r"^[A-Za-z0-9-]+\Z", "Give a header's name, such as X-Gitlab-Token.")],
        help_text="Which one holds the secret, if it is sent in a header.",
    )
    only = models.JSONField(
        default=dict, blank=True, help_text='Fields that the payload must match: {"action": ["opened"]}.'
    )
    conversation_field = models.CharField(
        max_length=200, blank=True, help_text="Each value of it, such as issue.number, has a conversation."
    )
    per_minute = models.IntegerField(default=60, validators=between(1, 10_000))
    refused_at = models.DateTimeField(
        null=True,
        editable=False,
        help_text="Of the last request that was refused with its signature unproven.",
    )
    refusal = models.TextField(default="", editable=False, help_text="Why that request was refused.")

    def __str__(self) -> str:
        return self.url

    def save(self, **options: Any) -> None:
        if not self.sealed_secret:
            self.renew_secret()
        super().save(**options)

    def definition(self) -> dict[str, Any]:
        names = ["signature", "only", "conversation_field", "per_minute"]
        names += ["header"] if self.signature == self.Signature.HEADER else []
        return {name: getattr(self, name) for name in names}

    def clean(self) -> None:
        self.only, self.header = self.only or {}, self.header or "Authorization"
        if not (isinstance(self.only, dict) and all(isinstance(each, list) for each in self.only.values())):
            raise ValidationError({"only": "Give an object that has a list of values for each field."})
        if self.signature == self.Signature.STANDARD and self.sealed_secret and not _is_base64(self.secret):
            raise ValidationError("A Standard Webhooks secret is whsec_ and then base64.")

    @property
    def url(self) -> str:
        return f"{conf.api_url}hooks/{self.address}/"


def _check_paths(paths: object) -> None:
    if not (isinstance(paths, list) and all(isinstance(each, str) for each in paths)):
        raise ValidationError("Give the files as a list of paths.")
    if len(paths) > MAX_PATHS:
        raise ValidationError(f"Name at most {MAX_PATHS} files. A folder counts as one.")
    for path in paths:
        if posixpath.normpath(path).partition("/")[0] in ("", ".", "..") or len(path) > 1000:
            raise ValidationError(f"{path[:100]!r} is not a path within a workspace, such as out/fees.csv.")


def _is_base64(secret: str) -> bool:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        return bool(base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True))
    except (binascii.Error, ValueError):
        return False
