from __future__ import annotations

from typing import TYPE_CHECKING

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from jobs.models.validators import validate_name
from jobs.secrets import Sealed

if TYPE_CHECKING:
    from django.contrib.auth.models import User

validate_variable = RegexValidator(
    r"\A(?!NIGHTCREW_)[A-Za-z_][A-Za-z0-9_]*\Z",
    "Give the name of an environment variable, such as API_KEY, that does not begin with NIGHTCREW_.",
)


class ServiceAccount(models.Model):
    """A user that tasks can run as. Its members have all of its rights."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="service_account")
    members = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True, related_name="service_accounts")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.user.username


class Secret(models.Model):
    """An environment variable for the processes of those of its owner's tasks that list it."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="secrets")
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


class Facility(models.Model):
    """Something that an operator registers for the installation, saying who may use it."""

    name = models.CharField(max_length=100, unique=True, validators=[validate_name])
    everyone = models.BooleanField(default=False, help_text="Everyone may use it.")
    users = models.ManyToManyField(
        settings.AUTH_USER_MODEL, blank=True, help_text="Who else, besides superusers."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def usable_by(self, user: User) -> bool:
        return self.everyone or user.is_superuser or self.users.filter(pk=user.pk).exists()
