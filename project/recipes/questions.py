"""A recipe's questions, and how an answer of each type is read."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from pydantic import Field, model_validator

from jobs.models.schedules import zone_named
from jobs.network import validate_url
from jobs.schemas import Schema, reason_of
from jobs.text.encodings import with_plain_lines

NAME = "[a-z][a-z0-9_]*"
LONGEST_ANSWER = 10_000  # characters
TIMES = ["%H:%M", "%H.%M", "%H", "%I:%M %p", "%I:%M%p", "%I %p", "%I%p"]
YES, NO = ("true", "yes", "y", "on"), ("false", "no", "n", "off")

Type = Literal[
    "text", "paragraph", "secret", "url", "email", "number", "boolean", "time", "list", "urls",
    "choice", "service", "target", "timezone", "name",
]  # fmt: skip


class Question(Schema):
    name: str = Field(pattern=f"^{NAME}$", max_length=25)
    type: Type = "text"
    label: str = Field(min_length=1, max_length=200)
    help: str = Field(default="", max_length=1000)
    default: str | bool | int | list[str] | None = None
    choices: list[str] = Field(default=[], max_length=100)
    optional: bool = False
    more: bool = Field(default=False, description="It is under More options.")

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.type == "secret" and self.default is not None:
            raise ValueError("A secret does not belong in a file, so it can have no default")
        if (self.type == "choice") != bool(self.choices):
            raise ValueError("A question has `choices` if its type is choice, and only then")
        try:
            self.read(self.default)
        except ValidationError as error:
            raise ValueError(f"Its default does not fit: {reason_of(error).rstrip('.')}") from None
        return self

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.optional and self.type not in ("service", "target", "name")

    @property
    def has_lines(self) -> bool:
        return self.type in ("paragraph", "list", "urls")

    def read(self, given: object) -> Any:
        """Return an answer as a manifest takes it, or None if it is empty."""
        if not (text := as_typed(given)):
            return None
        if len(text) > LONGEST_ANSWER:
            raise ValidationError(f"Give {LONGEST_ANSWER:,} characters at most.")
        if "\0" in text or ("\n" in text and not self.has_lines):
            raise ValidationError("Give plain text, on one line.")
        return READERS.get(self.type, partial(_one_of, self.choices) if self.choices else str)(text)


def as_typed(given: object) -> str:
    """Spell a value of JSON as a person would type it."""
    if isinstance(given, list) and all(isinstance(each, str) for each in given):
        given = "\n".join(given)
    if isinstance(given, list | dict):
        raise ValidationError("Give a text, or a list of texts.")
    if isinstance(given, bool):
        return "yes" if given else "no"
    return "" if given is None else with_plain_lines(str(given)).strip()


def _one_of(choices: list[str], text: str) -> str:
    if not (found := [each for each in choices if each.casefold() == text.casefold()]):
        raise ValidationError(f"Choose from: {', '.join(choices)}.")
    return text if text in found else found[0]


def _url(text: str) -> str:
    validate_url(address := text if re.match(r"[\w+]+://|git@", text) else f"https://{text}")
    return address


def _urls(text: str) -> list[str]:
    addresses = []
    for number, each in enumerate(filter(None, re.split(r"[,;]?(?:\s+|$)", text)), 1):
        try:
            addresses.append(_url(each))
        except ValidationError as error:
            raise ValidationError(f"Address {number}: {reason_of(error)}") from None
    return list(dict.fromkeys(addresses))


def _boolean(text: str) -> bool:
    if text.lower() not in YES + NO:
        raise ValidationError("Give yes or no.")
    return text.lower() in YES


def _time(text: str) -> str:
    """As the first two fields of a cron expression."""
    field = forms.TimeField(input_formats=TIMES, error_messages={"invalid": "Give a time, such as 07:30."})
    time = field.clean(text)
    return f"{time.minute} {time.hour}"


READERS: dict[str, Callable[[str], object]] = {
    "url": _url,
    "urls": _urls,
    "email": forms.EmailField().clean,
    "number": forms.IntegerField().clean,
    "boolean": _boolean,
    "time": _time,
    "list": lambda text: list(dict.fromkeys(filter(None, map(str.strip, text.split("\n"))))),
    "timezone": lambda text: zone_named(text).key,
    "name": forms.CharField(
        max_length=30,
        validators=[RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9_-]*\Z", "Use letters, digits, '_' and '-'.")],
    ).clean,
}

# A recipe that uses one of these need not declare it.
STANDARD = [
    Question(
        name="notify",
        type="target",
        label="Also send its results to",
        help="They are always in the console.",
    ),
    Question(name="timezone", type="timezone", label="Time zone", default="UTC", more=True),
    Question(name="name", type="name", label="Name", help="Of its agent and its task.", more=True),
]
