"""Connections to the servers that host language models."""

from __future__ import annotations

from decimal import Decimal
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from pydantic import Field

from agents.presets import PRESETS, is_at
from jobs.conf import conf
from jobs.db.secrets import Sealed
from jobs.models.validators import has_moved, validate_name
from jobs.network import validate_base_url as validate_base_url
from jobs.schemas import Schema, parse

OPENAI, ANTHROPIC = ((PRESETS[name].url, PRESETS[name].model) for name in ("openai", "anthropic"))
# For each protocol, its maker's address and the model that is used there when none is named.
MAKERS = {"chat_completions": OPENAI, "responses": OPENAI, "anthropic": ANTHROPIC}


def is_makers(url: str, protocol: str) -> bool:
    """Whether this is the address of the protocol's maker, in any of its regions."""
    return is_at(url, MAKERS[protocol][0])


def validate_key(key: str) -> None:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ValidationError("A key is ASCII, with no spaces or line breaks.")


def validate_model_names(names: object) -> None:
    if not isinstance(names, list) or not all(isinstance(name, str) and name for name in names):
        raise ValidationError("Give a list of model names.")


class Price(Schema):
    """US dollars for a million tokens."""

    input: Decimal = Field(ge=0, le=1_000_000)
    output: Decimal = Field(ge=0, le=1_000_000)
    cached: Decimal | None = Field(default=None, ge=0, le=1_000_000)
    cache_write: Decimal | None = Field(default=None, ge=0, le=1_000_000)


class ConnectionQuerySet(models.QuerySet["Connection"]):
    def with_environment(self) -> Self:
        """Return all connections, first adding a row (with no URL or key) for each in the environment."""
        for name in conf.connections:
            self.get_or_create(name=name, defaults={"protocol": name} if name == "anthropic" else {})
        return self.all()


class Connection(models.Model):
    """A server that has models."""

    class Protocol(models.TextChoices):
        CHAT_COMPLETIONS = "chat_completions", "OpenAI's Chat Completions"
        RESPONSES = "responses", "OpenAI's Responses"
        ANTHROPIC = "anthropic", "Anthropic's Messages"

    name = models.CharField(max_length=100, unique=True, validators=[validate_name])
    protocol = models.CharField(
        max_length=20,
        choices=Protocol,
        blank=True,
        help_text="Empty means Responses at OpenAI, and Chat Completions elsewhere.",
    )
    base_url = models.CharField(
        "base URL",
        max_length=500,
        blank=True,
        validators=[validate_base_url],
        help_text="Empty means the environment's, for openai and anthropic, or else the protocol's maker.",
    )
    sealed_key = models.TextField(editable=False, default="")
    sealed_headers_json = models.TextField(editable=False, default="")
    default_model = models.CharField(max_length=200, blank=True)
    transcription_model = models.CharField(
        max_length=200,
        blank=True,
        help_text="For voice messages. OpenAI, Groq and Mistral have a default, for their own agents.",
    )
    allowed_models = models.JSONField(
        default=list, blank=True, validators=[validate_model_names], help_text="An empty list allows any."
    )
    prices = models.JSONField(
        default=dict,
        blank=True,
        help_text='US dollars a million tokens: {"MODEL": {"input": 1, "output": 4}}',
    )
    max_calls = models.IntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="In flight at once, from all workers together.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ConnectionQuerySet.as_manager()

    key = Sealed()

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        if has_moved(self, "sealed_key", "url"):
            self.key = ""
        if self._state.adding and self.name not in conf.connections:
            Connection.objects.with_environment()  # those were there first, and the oldest is the default
        super().save(**options)

    def clean(self) -> None:
        self.allowed_models, self.prices = self.allowed_models or [], self.prices or {}
        if not isinstance(self.prices, dict):
            raise ValidationError({"prices": "Give an object that has a price for each model."})
        for price in self.prices.values():
            parse(Price, price, "prices")
        if (
            self.default_model
            and isinstance(self.allowed_models, list)
            and not self.allows(self.default_model)
        ):
            raise ValidationError({"default_model": "Is not one of the allowed models."})

    def allows(self, model: str) -> bool:
        return not self.allowed_models or model in self.allowed_models

    @property
    def environment(self) -> dict[str, str]:
        moved = self.base_url or (self.name == "anthropic") != (self.protocol == self.Protocol.ANTHROPIC)
        return {} if moved else conf.connections.get(self.name, {})

    @property
    def url(self) -> str:
        return (
            self.base_url or self.environment.get("base_url") or MAKERS.get(self.protocol, OPENAI)[0]
        ).rstrip("/")

    @property
    def protocol_in_use(self) -> str:
        return self.protocol or ("responses" if is_makers(self.url, "responses") else "chat_completions")

    @property
    def has_key(self) -> bool:
        return bool(self.sealed_key or self.environment.get("api_key"))

    @property
    def api_key(self) -> str:
        return self.key or self.environment.get("api_key", "")

    @api_key.setter
    def api_key(self, key: str) -> None:
        self.key = key
