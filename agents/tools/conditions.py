"""A grant's JSON Schema as plain conditions on arguments, and a grant in words."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from agents.catalog import declared
from agents.schemas import Schema

BLANKS = {"{number}": "[0-9]+", "{word}": "[A-Za-z0-9._+-]+"}
DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9.]{2,12})?(Z|[+-][0-9:]{2,5})?)?$"
# What could steer a text elsewhere: an address, a mention, a link, a host, a slash command, or data to parse.
ADDRESSING = (
    r"[@\uff20]|//|[^\s.][.\u3002\uff0e][^\W\d_]{2}|\d\.\d+\.\d+\.\d|<[!#a-zA-Z]|\]\("
    r"|(^|[\r\n])\s*(/|([Tt][Oo]|[Bb]?[Cc][Cc]):)|^\s*(\{|\[\s*[\[{\x22]|\w+=)"
)


class Test(NamedTuple):
    words: str  # they follow the argument's name, with {} for the value
    schema: Callable[[Any], Schema]
    value_in: Callable[[Any], Any] = lambda schema: None


def _like(template: str) -> Schema:
    pieces = re.split(r"(\{number\}|\{word\})", template)
    pattern = "".join(BLANKS.get(each) or re.sub(r"[\\^$.|?*+()[\]{}]", r"\\\g<0>", each) for each in pieces)
    return {"type": "string", "pattern": f"^{pattern}$"}


def _template_in(schema: Schema) -> str:
    template = str(schema["pattern"])[1:-1]
    for blank, pattern in BLANKS.items():
        template = template.replace(pattern, blank)
    return re.sub(r"\\(.)", r"\1", template)


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


# A schema is read as the first of these that would write it.
TESTS = {
    "is": Test("is {}", lambda value: {"const": value}, lambda schema: schema["const"]),
    "one_of": Test("is one of {}", lambda values: {"enum": values}, lambda schema: schema["enum"]),
    "like": Test("looks like {}", _like, _template_in),
    "each_one_of": Test(
        "lists only {}", lambda values: _list_of({"enum": values}), lambda schema: schema["items"]["enum"]
    ),
    "each_like": Test(
        "lists only what looks like {}",
        lambda template: _list_of(_like(template)),
        lambda schema: _template_in(schema["items"]),
    ),
    "prose": Test(
        "is text with no address or link, of up to {} characters",
        lambda most: {"type": "string", "maxLength": most, "not": {"pattern": ADDRESSING}},
        lambda schema: schema["maxLength"],
    ),
    "text": Test("is any text", lambda _: {"type": "string"}),
    "any": Test("is anything", lambda _: {}),
    "date": Test("is a date or a time", lambda _: {"type": "string", "pattern": DATE}),
    "whole": Test("is a whole number", lambda _: {"type": "integer"}),
    "at_most": Test(
        "is a number up to {}", lambda most: {"type": "number", "maximum": most}, lambda each: each["maximum"]
    ),
    "matches": Test(
        "matches the regular expression {}",
        lambda pattern: {"type": "string", "pattern": pattern},
        lambda schema: schema["pattern"],
    ),
}
OF_LISTS = ("one_of", "each_one_of")  # the tests whose value is a list of choices


class Condition(NamedTuple):
    path: tuple[str, ...]  # an argument, and any keys within it
    test: str
    value: Any = None

    @property
    def schema(self) -> Schema:
        return TESTS[self.test].schema(self.value)

    def __str__(self) -> str:
        values = self.value if self.test in OF_LISTS else [self.value]
        return f"{'.'.join(self.path)} {TESTS[self.test].words.format(', '.join(map(_json, values)))}"


class Conditions(NamedTuple):
    each: Sequence[Condition]
    is_closed: bool  # a call may have no argument or key besides those with a condition

    @property
    def schema(self) -> Schema:
        """A grant itself requires the arguments at the top, so only the keys within them are `required`."""
        top: Schema = {"additionalProperties": False} if self.is_closed else {}
        for condition in self.each:
            holder = top
            for step in condition.path[:-1]:
                holder = holder.setdefault("properties", {}).setdefault(step, self._object())
            holder.setdefault("properties", {})[condition.path[-1]] = condition.schema
        _require_keys(top)
        return top

    def _object(self) -> Schema:
        return {"type": "object"} | ({"additionalProperties": False} if self.is_closed else dict[str, Any]())


def _require_keys(schema: Schema) -> None:
    for part in schema.get("properties", {}).values():
        if "properties" in part:
            part["required"] = sorted(part["properties"])
            _require_keys(part)


def is_nameable(key: str) -> bool:
    """Whether a key can be a step of a path that is written with dots."""
    return bool(re.fullmatch(r"[^.\s]+", key)) and key.isprintable()


def conditions_of(grant: Mapping[str, Any]) -> Conditions | None:
    """None if the grant's schema says anything that conditions cannot."""
    schema = _plainest(grant)
    try:
        found = Conditions(list(_conditions_in(schema, ())), schema.get("additionalProperties") is False)
    except ValueError:
        return None
    return found if found.schema == schema else None


def _plainest(grant: Mapping[str, Any]) -> Schema:
    """The grant's schema, without what holds for every call, and with the type of each text to match."""
    schema, tool = dict(grant.get("arguments") or {}), declared(grant["tool"])
    known = tool.parameters["properties"] if tool else {}
    parts = {
        name: part | {"type": "string"}
        if isinstance(part, dict) and set(part) == {"pattern"} and known.get(name, {}).get("type") == "string"
        else part
        for name, part in schema.pop("properties", {}).items()
    }
    if schema.get("type") == "object":
        del schema["type"]
    if set(schema.get("required", ())) <= parts.keys():
        schema.pop("required", None)
    return schema | ({"properties": parts} if parts else {})


def _conditions_in(schema: Any, path: tuple[str, ...]) -> Iterator[Condition]:
    if not (isinstance(schema, dict) and all(map(is_nameable, path))):
        raise ValueError(path)
    if path and "properties" not in schema:
        yield _condition_in(schema, path)
    for name, part in sorted(schema.get("properties", {}).items()):
        yield from _conditions_in(part, (*path, name))


def _condition_in(schema: Schema, path: tuple[str, ...]) -> Condition:
    for name, test in TESTS.items():
        try:
            if (condition := Condition(path, name, test.value_in(schema))).schema == schema:
                return condition
        except (KeyError, TypeError):
            continue
    raise ValueError(path)


def in_words(grant: Mapping[str, Any]) -> str:
    """Say what a grant allows, to a person or to the model."""
    times = "once" if grant["at_most"] == 1 else f"up to {grant['at_most']:,} times"
    if (conditions := conditions_of(grant)) is None:
        terms = f"if its arguments fit the JSON Schema {_json(grant['arguments'])}"
    elif conditions.each:
        rest = "Nothing else may be given" if conditions.is_closed else "Anything else may be given too"
        terms = f"if {'; '.join(map(str, conditions.each))}. {rest}"
    else:
        terms = "with no arguments" if conditions.is_closed else "with any arguments"
    return f"{grant['tool']}, {times} a run, {terms}."


def _json(value: object) -> str:
    """A person cannot judge what they cannot see, so a character that does not print is escaped."""
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)
