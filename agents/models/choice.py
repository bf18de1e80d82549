"""Choosing a language model as `connection/model`, for an agent or for a role."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models

from agents.catalog import roles
from agents.models.connection import Connection
from jobs.models.validators import between

ROLE_LENGTH = 20
EFFORTS = [(name, name) for name in ("none", "low", "medium", "high", "xhigh", "max")]


@dataclass(frozen=True)
class Tuning:
    effort: str = ""
    temperature: float | None = None
    max_output_tokens: int | None = None
    context_tokens: int | None = None


class ModelChoice(models.Model):
    """A reference to a model, which people read and write as `connection/model`."""

    connection = models.ForeignKey(Connection, models.PROTECT, null=True, blank=True)
    model_name = models.CharField(
        max_length=200, blank=True, help_text="Empty means the connection's default."
    )
    effort = models.CharField(max_length=10, blank=True, choices=EFFORTS, help_text="How much it reasons.")
    temperature = models.FloatField(null=True, blank=True, validators=between(0, 2))
    max_output_tokens = models.IntegerField(null=True, blank=True, validators=[MinValueValidator(1)])
    context_tokens = models.IntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1000)],
        help_text="The most that a request may hold. Empty means the model's context, up to 200,000.",
    )

    class Meta:
        abstract = True

    def clean(self) -> None:
        if self.model_name and not self.connection:
            raise ValidationError({"connection": "Choose the connection that serves this model."})
        if self.connection and self.model_name and not self.connection.allows(self.model_name):
            raise ValidationError({"model_name": f"The connection {self.connection} does not allow it."})

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.effort, self.temperature, self.max_output_tokens, self.context_tokens)

    @property
    def model(self) -> str:
        return reference_to(self.connection, self.model_name)

    @model.setter
    def model(self, reference: str | None) -> None:
        self.connection, self.model_name = find_model(reference) if reference else (None, "")


def reference_to(connection: Connection | None, model: str) -> str:
    return f"{connection}/{model}".removesuffix("/") if connection else ""


def find_model(reference: str) -> tuple[Connection, str]:
    name = reference.partition("/")[0]
    found = Connection.objects.filter(name=name) or Connection.objects.with_environment()
    return model_among({each.name: each for each in found}, reference)


def model_among(connections: Mapping[str, Connection], reference: str) -> tuple[Connection, str]:
    name, _, model = reference.partition("/")
    if (connection := connections.get(name)) is None:
        known = ", ".join(sorted(connections)) or "none yet"
        raise ValidationError(
            f"No connection is named {name!r}. Write connection/model (connections: {known})."
        )
    if model and not connection.allows(model):
        raise ValidationError(f"The connection {name} allows only {', '.join(connection.allowed_models)}.")
    return connection, model


def role_choices() -> list[tuple[str, str]]:
    return [(role, role.capitalize()) for role in roles()]


class RoleModel(ModelChoice):
    """The model for a kind of work. It overrides the one that the environment sets."""

    role = models.CharField(max_length=ROLE_LENGTH, unique=True, choices=role_choices)

    def __str__(self) -> str:
        return self.role
