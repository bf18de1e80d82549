"""A recipe's file, and filling it in. Answers go into the parsed values, so none is ever read as YAML."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pydantic
from django.utils.text import slugify
from pydantic import Field

from jobs.models.service import SERVICE_KINDS
from jobs.schemas import Schema
from project.api.support.local import Json
from project.manifest.entries import Entry, Lines, ManifestError, Path, entries_in, parse
from project.manifest.sections import SECTIONS
from project.recipes.questions import NAME, STANDARD, Question

BLANK = re.compile(rf"\$(?:\$(?=[a-z{{])|({NAME})|\{{({NAME})\}})")
LONGEST_FILE, MOST_BLANKS, MOST_ENTRIES = 100_000, 300, 20
FREE_TEXT = ("text", "paragraph", "url", "email", "list", "urls")
LEFT_OUT: Any = object()
LAYOUT = "A recipe has `title:`, `description:` and `questions:`, beside the lists that `apply` takes."


class Header(Schema):
    title: str = Field(min_length=1, max_length=100)
    description: str = Field(min_length=1, max_length=1000)
    next: str = Field("", max_length=1000, description="What to do once it has been made.")
    questions: list[Question] | None = Field(None, max_length=50)


class Blank(NamedTuple):
    question: str
    path: Path


@dataclass(frozen=True)
class Recipe:
    name: str
    is_shipped: bool
    title: str
    description: str
    next: str
    questions: list[Question]
    manifest: Json
    lines: Lines
    blanks: list[Blank]

    def entries(self, answers: Mapping[str, Any]) -> list[Entry]:
        secrets = {each.name for each in self.questions if each.type == "secret"}
        manifest = {
            heading: [_filled_entry(each, answers, secrets) for each in items]
            if isinstance(items, list)
            else items
            for heading, items in self.manifest.items()
        }
        return entries_in(manifest, self.lines)

    def service_of(self, question: str) -> Path | None:
        """The entry that a question of the type `service` names."""
        names = [
            each.path for each in self.blanks if each.question == question and each.path[2:] == ("name",)
        ]
        return next((each[:2] for each in names if each[0] == "services"), None)

    def kind_of(self, question: str) -> str:
        return str(self._service_fields(question).get("kind", "http"))

    def shares(self, question: str) -> bool:
        return self._service_fields(question).get("shared") is True

    def _service_fields(self, question: str) -> Any:
        _, index = self.service_of(question) or ()
        return self.manifest["services"][int(index)]

    def only_for(self, question: str) -> set[str]:
        """The questions that need no answer if this one is answered with a service that exists."""
        entry = self.service_of(question)
        elsewhere = {each.question for each in self.blanks if each.path[:2] != entry}
        return {each.question for each in self.blanks} - elsewhere - {question}

    def question_on(self, line: int) -> str | None:
        """The question that a mistake on this line is about. An entry's first line stands for all of it."""
        found = {each.question for each in self.blanks if self.lines.get(each.path) == line}
        is_first = any(len(path) == 2 and its == line for path, its in self.lines.items())
        names = [each.name for each in self.questions if each.name in found - {"name"}]
        return names[0] if names and not is_first else None


def read(text: str, name: str = "") -> Recipe:
    """Only a shipped recipe is given a name."""
    if len(text) > LONGEST_FILE:
        raise ManifestError((1, f"A recipe may have {LONGEST_FILE:,} characters at most."))
    document, lines = parse(text, most_characters=2 * LONGEST_FILE)
    if not isinstance(document, dict):
        raise ManifestError((lines.get((), 1), LAYOUT))
    manifest = {heading: each for heading, each in document.items() if heading in SECTIONS}
    header = _header({heading: each for heading, each in document.items() if heading not in SECTIONS}, lines)
    blanks = [
        Blank(found[1] or found[2], path)
        for path, value in _leaves(manifest | {"next": header.next}, ())
        for found in BLANK.finditer(str(value))
        if found[0] != "$$"
    ]
    if len(blanks) > MOST_BLANKS:
        raise ManifestError((1, f"A recipe may use its answers {MOST_BLANKS} times at most."))
    own, used = header.questions or [], {each.question for each in blanks}
    questions = own + [each for each in STANDARD if each.name in used - {each.name for each in own}]
    recipe = Recipe(
        name=name or slugify(header.title)[:25].strip("-_") or "recipe",
        is_shipped=bool(name),
        title=header.title,
        description=header.description,
        next=header.next,
        questions=questions,
        manifest=manifest,
        lines=lines,
        blanks=blanks,
    )
    if found := list(_mistakes_in(recipe)):
        raise ManifestError(*found)
    entries = recipe.entries({each.name: each.type == "boolean" or f"${each.name}" for each in questions})
    if not 0 < len(entries) <= MOST_ENTRIES:
        raise ManifestError((1, f"A recipe makes from 1 to {MOST_ENTRIES} things. {LAYOUT}"))
    return recipe


def _header(given: Json, lines: Lines) -> Header:
    try:
        return Header.model_validate(given)
    except pydantic.ValidationError as error:
        found = []
        for each in error.errors():
            path = tuple(map(str, each["loc"]))
            problem = LAYOUT if len(path) == 1 and each["type"] == "extra_forbidden" else each["msg"]
            field = next(step for step in reversed(path[:3]) if not step.isdecimal() or len(path) == 1)
            found.append((_line_of(path, lines), f"{field}: {problem.removeprefix('Value error, ')}"))
        raise ManifestError(*found) from None


def _line_of(path: Path, lines: Lines) -> int:
    return lines.get(path) or _line_of(path[:-1], lines)


def _leaves(value: object, path: Path) -> Iterator[tuple[Path, object]]:
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(each, (*path, str(key)))


def _holds_a_secret(path: Path) -> bool:
    return path[0] == "services" and (path[2:3] == ("secrets",) or path[2:] == ("oauth", "client_secret"))


def _is_code(path: Path) -> bool:
    return path[0] == "tasks" and path[-1] in ("command", "script", "check")


def _mistakes_in(recipe: Recipe) -> Iterator[tuple[int, str]]:
    types = dict[str, str]()
    for index, question in enumerate(recipe.questions):
        line = _line_of(("questions", str(index)), recipe.lines)
        if question.name in types:
            yield line, f"The question {question.name} is in the file twice."
        elif all(each.question != question.name for each in recipe.blanks):
            yield (
                line,
                f"Nothing uses the answer to {question.name}. Write ${question.name} where it belongs.",
            )
        elif question.type == "service" and not recipe.service_of(question.name):
            yield line, f"Add an entry to `services` whose name is ${question.name}."
        types[question.name] = question.type
    for name, path in recipe.blanks:
        line, is_address = _line_of(path, recipe.lines), (path[0], *path[2:]) == ("services", "base_url")
        if name not in types:
            yield line, f"No question is named {name}. To write ${name} as it stands, double the $."
        elif types[name] == "secret" and not (_holds_a_secret(path) or is_address):
            yield (
                line,
                f"${name} is a secret, so only a service's secrets, client_secret or base_url takes it.",
            )
        elif types[name] in FREE_TEXT and _is_code(path):
            yield line, f"An answer is text, so ${name} cannot go into code. For a variable, double the $."
    answered = {each.path for each in recipe.blanks if types.get(each.question) == "secret"}
    for path, value in _leaves(recipe.manifest, ()):
        if _holds_a_secret(path) and value and path not in answered:
            advice = "Ask for it with a question of the type secret."
            yield _line_of(path, recipe.lines), f"A secret does not belong in a file. {advice}"


def _filled_entry(fields: Any, answers: Mapping[str, Any], secrets: set[str]) -> Any:
    """A service's `preset` gives the fields that are left out."""
    if not isinstance(filled := _filled(fields, answers, secrets), dict):
        return {}
    if not (kind := SERVICE_KINDS.get(str(filled.get("kind")))):
        return filled
    preset = kind.presets.get(str(filled.pop("preset", "")), {})
    return {name: each for name, each in preset.items() if name != "advice"} | filled


def _filled(value: Any, answers: Mapping[str, Any], secrets: set[str]) -> Any:
    """A value that is an empty answer is left out, and so is an object that lacks its `target`."""
    if isinstance(value, list):
        items = [_filled(each, answers, secrets) for each in value]
        return [each for each in items if each is not LEFT_OUT]
    if isinstance(value, dict):
        fields = {key: _filled(each, answers, secrets) for key, each in value.items()}
        kept = {key: each for key, each in fields.items() if each is not LEFT_OUT}
        return LEFT_OUT if fields.get("target") is LEFT_OUT or (value and not kept) else kept
    if not isinstance(value, str):
        return value
    if (whole := BLANK.fullmatch(value)) and whole[0] != "$$":
        return LEFT_OUT if (answer := answers[whole[1] or whole[2]]) is None else answer
    used = {each[1] or each[2] for each in BLANK.finditer(value)}
    return LEFT_OUT if any(answers[each] is None for each in used & secrets) else filled_text(value, answers)


def filled_text(text: str, answers: Mapping[str, Any]) -> str:
    def spelt(found: re.Match[str]) -> str:
        answer = "$" if found[0] == "$$" else answers[found[1] or found[2]]
        words = ", ".join(answer) if isinstance(answer, list) else "" if answer is None else str(answer)
        return words.rstrip("/") if text.startswith("/", found.end()) else words

    return BLANK.sub(spelt, text)
