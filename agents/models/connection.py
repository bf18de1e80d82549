"""Connections to the servers that host language models."""

from __future__ import annotations

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from pydantic import Field

from agents.presets import CLOUDS, PRESETS, is_at
from jobs.conf import conf
from jobs.db.secrets import Sealed
from jobs.models.access import HEADER_NAME, HEADER_VALUE
from jobs.models.validators import has_moved, validate_name
from jobs.network import validate_base_url as validate_base_url
from jobs.schemas import Schema, parse

OPENAI, ANTHROPIC = ((PRESETS[name].url, PRESETS[name].model) for name in ("openai", "anthropic"))
# For each protocol, its maker's address and the model that is used there when none is named.
MAKERS = {"chat_completions": OPENAI, "responses": OPENAI, "anthropic": ANTHROPIC}
CREDENTIAL_HEADERS = {"authorization", "x-api-key", "api-key"}
FIXED_HEADERS = {"host", "connection", "content-length", "content-type", "transfer-encoding", "upgrade"}
MAX_HEADER_CHARACTERS = 16_000
SHORTEST_SECRET = 8  # masking a value such as "1" would only garble a message


def is_makers(url: str, protocol: str) -> bool:
    """Whether this is the address of the protocol's maker, in any of its regions."""
    return is_at(url, MAKERS[protocol][0])


def validate_key(key: str) -> None:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ValidationError("A key is ASCII, with no spaces or line breaks.")


def validate_headers(headers: object) -> None:
    """No message quotes a header, since a secret may have been typed in place of its name."""
    if not isinstance(headers, dict) or not all(isinstance(each, str) for each in headers.values()):
        raise ValidationError("Give an object that has a text for each header's name.")
    names = {name.lower() for name in headers}
    if not all(map(HEADER_NAME.fullmatch, headers)) or len(names) < len(headers):
        raise ValidationError("A header's name is given once, and has no spaces or colons.")
    if not all(map(HEADER_VALUE.fullmatch, headers.values())):
        raise ValidationError("A header's value is ASCII, has no line breaks, and is not empty.")
    if fixed := names & FIXED_HEADERS:
        raise ValidationError(f"Nightcrew sets the header {min(fixed)} itself.")
    if sum(map(len, [*headers, *headers.values()])) > MAX_HEADER_CHARACTERS:
        raise ValidationError(f"The headers may have {MAX_HEADER_CHARACTERS:,} characters in all.")


def has_credential(headers: Mapping[str, str]) -> bool:
    return not CREDENTIAL_HEADERS.isdisjoint(map(str.lower, headers))


def secrets_in(headers: Mapping[str, str]) -> list[str]:
    """Return the values to mask, each also without a first word such as Bearer."""
    forms = (form for value in headers.values() for form in (value, value.partition(" ")[2]))
    return [each for each in forms if len(each) >= SHORTEST_SECRET]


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
    headers_json = Sealed()

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Any) -> None:
        if has_moved(self, "sealed_key", "url"):
            self.key = ""
        if self.sealed_headers_json and has_moved(self, "sealed_headers_json", "url"):
            self.headers = {}
        if self._state.adding and self.name not in conf.connections:
            Connection.objects.with_environment()  # those were there first, and the oldest is the default
        super().save(**options)

    def clean(self) -> None:
        self.allowed_models, self.prices = self.allowed_models or [], self.prices or {}
        if self.name in CLOUDS and not (self.base_url or self.environment):
            raise ValidationError({"base_url": f"Give its address, or set {self.name.upper()}_BASE_URL."})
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
    def goes_by_name(self) -> bool:
        """Whether its address may come from its name: a well-known provider's, or the environment's."""
        is_other_protocol = (self.name == "anthropic") != (self.protocol == self.Protocol.ANTHROPIC)
        return not self.base_url and (self.name in CLOUDS or not is_other_protocol)

    @property
    def environment(self) -> dict[str, str]:
        return conf.connections.get(self.name, {}) if self.goes_by_name else {}

    @property
    def cloud(self) -> str:
        """The host's credentials go only to an address from the environment, never to one that was typed."""
        is_lent = self.name in CLOUDS and self.environment.get("base_url") and not self.has_key
        return self.name if is_lent else ""

    @property
    def url(self) -> str:
        usual = MAKERS.get(self.protocol, OPENAI)[0]
        usual = PRESETS[self.name].url if self.name in PRESETS and self.goes_by_name else usual
        return (self.base_url or self.environment.get("base_url") or usual).rstrip("/")

    @property
    def protocol_in_use(self) -> str:
        if self.protocol:
            return self.protocol
        if (url := self.url).removesuffix("/v1").endswith("/anthropic"):
            return "anthropic"
        return "responses" if is_makers(url, "responses") else "chat_completions"

    @property
    def has_key(self) -> bool:
        return bool(self.sealed_key or self.environment.get("api_key"))

    @property
    def api_key(self) -> str:
        return self.key or self.environment.get("api_key", "")

    @api_key.setter
    def api_key(self, key: str) -> None:
        self.key = key

    @property
    def headers(self) -> dict[str, str]:
        return dict(json.loads(self.headers_json)) if self.sealed_headers_json else {}

    @headers.setter
    def headers(self, headers: dict[str, str]) -> None:
        validate_headers(headers)
        self.headers_json = json.dumps(headers) if headers else ""
