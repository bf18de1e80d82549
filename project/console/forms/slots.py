"""A typed input as a row of form controls: how each value is shown as text, and read back.

Text that cannot be read is passed on as it is, so that the input's own type says what is wrong with it.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel

from jobs.text.encodings import with_plain_lines

Json = dict[str, Any]
UNSET: Any = object()
LABELS = {"cli": "CLI", "sql": "SQL", "url": "URL", "cwd": "Working folder", "env": "Environment"}
PROSE = {
    "prompt",
    "instructions",
    "question",
    "context",
    "brief",
    "wish",
    "draft",
    "tables",
    "error",
    "query",
    "sql",
    "script",
}


@dataclass(frozen=True)
class Slot:
    path: tuple[str, ...]
    schema: Json
    required: bool

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def label(self) -> str:
        given = self.schema.get("x-label") or LABELS.get(self.name)
        return given or ": ".join(self.path).replace("_", " ").capitalize()

    @property
    def options(self) -> list[Any]:
        return [True, False] if self.schema.get("type") == "boolean" else self.schema.get("enum", [])

    @property
    def shape(self) -> str:
        kind, schema = self.schema.get("type"), self.schema
        values = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
        if kind == "string":
            is_long = schema.get("x-prose") or schema.get("maxLength", 0) > 1000
            return "prose" if self.path[-1] in PROSE or is_long else "word"
        if kind == "array" and _is_string(schema.get("items")):
            return "lines"
        if schema.get("x-values"):
            return "values"
        if kind == "object" and any(map(_is_string, values)):
            return "pairs"
        return "number" if kind in ("integer", "number") else "json"

    def value_in(self, whole: object) -> Any:
        for step in self.path:
            whole = whole.get(step, UNSET) if isinstance(whole, dict) else UNSET
        return whole

    def show(self, value: Any) -> str:
        if value is UNSET or (value is None and self.schema.get("default") is None):
            return ""
        plain = self._plainly(value)
        reads_back = plain == value or self.read(with_plain_lines(plain)) == value
        return plain if reads_back else json.dumps(value, ensure_ascii=False)

    def _plainly(self, value: Any) -> str:
        match self.shape, value:
            case (("word" | "prose"), str()):
                return str(value)
            case "lines", list():
                return "\n".join(map(str, value))
            case "pairs", dict():
                return "\n".join(f"{name}={each}" for name, each in value.items())
            case "values", dict():
                return "\n".join(f"{name}={_as_value(each)}" for name, each in value.items())
            case "number", None:
                return "none"
        return json.dumps(value, indent=2, ensure_ascii=False)

    def read(self, text: str) -> Any:
        if self.shape in ("word", "prose"):
            return text
        parsed, lines = from_json(text), [line for line in text.split("\n") if line.strip()]
        if self.shape == "lines" and not isinstance(parsed, list):
            return lines
        if (
            self.shape in ("pairs", "values")
            and not isinstance(parsed, dict)
            and all("=" in each for each in lines)
        ):
            pairs = (re.split(r" = |=", line, maxsplit=1) for line in lines)
            return {name: from_json(each) if self.shape == "values" else each for name, each in pairs}
        return None if self.shape == "number" and text.strip().lower() == "none" else parsed

    def is_misread(self, text: str) -> bool:
        """Whether it wants an object or a list, and this reads as plain text."""
        is_structure = self.schema.get("type") in ("object", "array")
        return is_structure and bool(text.strip()) and isinstance(self.read(text), str)


def _as_value(value: object) -> str:
    is_plain = isinstance(value, str) and value.isprintable() and from_json(value) == value
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _is_string(schema: object) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "string"


def from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


@cache
def slots_of(schema: type[BaseModel]) -> list[Slot]:
    return slots_in(schema.model_json_schema())


def slots_in(whole: Json) -> list[Slot]:
    definitions = whole.get("$defs", {})
    return list(_slots(_resolved(whole, definitions), definitions, (), True))


def _slots(schema: Json, definitions: Json, path: tuple[str, ...], required: bool) -> Iterator[Slot]:
    """An object inside the input gets a control for each field. Anything deeper is JSON."""
    for name, given in schema.get("properties", {}).items():
        field, needed = _resolved(given, definitions), required and name in schema.get("required", [])
        if field.get("properties") and not path:
            yield from _slots(field, definitions, (name,), needed)
        else:
            yield Slot((*path, name), field, needed)


def _resolved(schema: Json, definitions: Json) -> Json:
    kinds = [each for each in schema.get("anyOf", []) if each != {"type": "null"}]
    schema = kinds[0] | schema if len(kinds) == 1 else schema
    return dict(definitions.get(schema.get("$ref", "").rpartition("/")[2], {}) | schema)


def assemble(slots: list[Slot], texts: Mapping[str, str], stored: Any) -> Any:
    """Build the value from its controls. Untouched fields stay as stored, and empty ones are left out."""
    untouched = [
        slot
        for slot in slots
        if texts.get(slot.name, "") == with_plain_lines(slot.show(slot.value_in(stored)))
    ]
    if len(untouched) == len(slots):
        return stored
    whole: Json = {}
    for slot in slots:
        text = texts.get(slot.name, "")
        value = slot.value_in(stored) if slot in untouched else slot.read(text) if text.strip() else UNSET
        if value is not UNSET:
            (whole.setdefault(slot.path[0], {}) if slot.path[1:] else whole)[slot.path[-1]] = value
    return whole


def texts_in(data: Mapping[str, Any], prefix: str) -> dict[str, str]:
    return {
        name.removeprefix(prefix): with_plain_lines(data[name]) for name in data if name.startswith(prefix)
    }
