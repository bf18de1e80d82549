"""The form for an agent's grants: a tool, a count and a table of conditions for each."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, zip_longest
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from agents.models.grant import always_given
from agents.tools.conditions import OF_LISTS, TESTS, Condition, Conditions, conditions_of, in_words
from jobs.text.encodings import with_plain_lines
from project.console.forms.base import CompositeWidget, validate_storable
from project.console.forms.slots import from_json

COLUMNS = ("argument", "test", "value")
OF_TEXTS = ("like", "each_like", "matches")  # the tests whose value is never a number or a list
LABELS = {name: test.words.format("…") for name, test in TESTS.items()}


@dataclass
class Boxes:
    """One grant, as the text in its controls."""

    tool: str = ""
    at_most: str = ""
    rows: list[tuple[str, ...]] = field(default_factory=list)
    is_closed: bool = True
    schema: str = ""  # in place of the rows, if they cannot say it
    stored: str = ""  # as JSON, the grant that the form was opened with
    is_removed: bool = False

    @property
    def terms(self) -> object:
        return self.schema or (self.rows, self.is_closed)


def _boxes_of(grant: Mapping[str, Any]) -> Boxes:
    boxes = Boxes(grant["tool"], str(grant["at_most"]), stored=json.dumps(grant))
    if conditions := conditions_of(grant):
        boxes.rows = [(".".join(each.path), each.test, _shown(each)) for each in conditions.each]
        boxes.is_closed = conditions.is_closed
    else:
        boxes.schema = json.dumps(grant["arguments"], indent=2, ensure_ascii=False)
    return boxes


def _shown(condition: Condition) -> str:
    """As plain text, unless only JSON reads back the same."""
    if "{}" not in TESTS[condition.test].words:
        return ""
    values = condition.value if condition.test in OF_LISTS else [condition.value]
    plain = ", ".join(map(str, values))
    is_same = plain.isprintable() and repr(_read(condition.test, plain.strip())) == repr(condition.value)
    return plain if is_same else ", ".join(json.dumps(each, ensure_ascii=False) for each in values)


def _read(test: str, text: str) -> Any:
    if test in OF_LISTS:
        values = from_json(f"[{text}]")
        return values if isinstance(values, list) else [each.strip() for each in text.split(",")]
    value = from_json(text)
    return text if test in OF_TEXTS and not isinstance(value, str) else value


class GrantsWidget(CompositeWidget):
    def __init__(self, tools: Mapping[str, Sequence[str]], stored: Sequence[Mapping[str, Any]]) -> None:
        super().__init__()
        self.tools, self.words = tools, {json.dumps(each): in_words(each) for each in stored}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Boxes]:
        typed: list[Boxes] = []
        while f"{(prefix := f'{name}:{len(typed)}:')}tool" in data:
            rows = zip_longest(*(data.getlist(prefix + each) for each in COLUMNS), fillvalue="")
            typed.append(
                Boxes(
                    data[f"{prefix}tool"].strip(),
                    data.get(f"{prefix}at_most", "").strip(),
                    [
                        (path.strip(), test, text.strip())
                        for path, test, text in rows
                        if (path + text).strip()
                    ],
                    f"{prefix}closed" in data,
                    with_plain_lines(data.get(f"{prefix}schema", "")).strip(),
                    data.get(f"{prefix}stored", ""),
                    f"{prefix}remove" in data,
                )
            )
        return [each for each in typed if each.tool or each.at_most or each.rows or each.schema]

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        grants = [
            (f"{name}:{at}:", each, self.words.get(each.stored), [*each.rows, ("", "is", "")])
            for at, each in enumerate([*value, Boxes()])
        ]
        context = {"name": name, "grants": grants, "tools": self.tools.items(), "tests": LABELS.items()}
        return render_to_string("console/grants.html", context)


class GrantsField(forms.Field):
    """A grant whose conditions are untouched keeps its schema exactly, and with that its count of uses."""

    def __init__(
        self, tools: Mapping[str, Sequence[str]], stored: Sequence[Mapping[str, Any]], **options: Any
    ) -> None:
        """`tools` are those to offer, each with the names of its arguments."""
        super().__init__(required=False, widget=GrantsWidget(tools, stored), **options)
        self.stored = {json.dumps(each): each for each in stored}

    def prepare_value(self, value: Any) -> list[Boxes]:
        return [each if isinstance(each, Boxes) else _boxes_of(each) for each in value or []]

    def to_python(self, typed: Any) -> list[dict[str, Any]]:
        grants = [self._grant_in(each) for each in typed if not each.is_removed]
        validate_storable(grants)
        return grants

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(self.prepare_value(initial) != data)

    def _grant_in(self, boxes: Boxes) -> dict[str, Any]:
        if not (boxes.tool and boxes.at_most):
            raise ValidationError("Give each grant a tool, and the most calls that it allows.")
        grant = {"tool": boxes.tool, "at_most": from_json(boxes.at_most)}
        stored = self.stored.get(boxes.stored)
        if stored and stored["tool"] == boxes.tool and _boxes_of(stored).terms == boxes.terms:
            return {**stored, **grant}
        if boxes.schema and boxes.rows:
            raise ValidationError(f"Give {boxes.tool} either conditions or a JSON Schema.")
        if boxes.schema:
            return grant | {"arguments": from_json(boxes.schema)}
        if not boxes.rows and boxes.is_closed:
            raise ValidationError(f'Give {boxes.tool} a condition, or untick "Nothing else may be given".')
        return grant | ({"arguments": _conditions_in(boxes).schema} if boxes.rows else {})


def _conditions_in(boxes: Boxes) -> Conditions:
    conditions = []
    for argument, test, text in boxes.rows:
        if test not in TESTS or not all(path := tuple(argument.split("."))):
            raise ValidationError("Give each condition an argument, such as path or body.title, and a test.")
        if ("{}" in TESTS[test].words) != bool(text):
            raise ValidationError(f'"{argument} {LABELS[test]}" {"takes no" if text else "needs a"} value.')
        conditions.append(Condition(path, test, _read(test, text)))
    for one, other in combinations(sorted(each.path for each in conditions), 2):
        if other[: len(one)] == one:
            raise ValidationError(f"{'.'.join(one)} has two conditions. Give it one.")
    if boxes.is_closed:  # which cannot be meant to rule out what every call has
        named = {each.path[0] for each in conditions}
        conditions += [Condition((name,), "any") for name in always_given(boxes.tool) if name not in named]
    return Conditions(conditions, boxes.is_closed)
