"""The form in which a person corrects a call's arguments."""

import copy
import json
from collections.abc import Mapping
from typing import Any, cast

from django.core.exceptions import ValidationError
from django.utils.safestring import SafeString

from agents.catalog import declared
from agents.models import Question
from agents.proposals.corrections import fixed_arguments
from agents.tools.arguments import as_meant
from jobs.text.encodings import with_plain_lines
from project.console.forms.controls import Layout
from project.console.forms.slots import Json, Slot, from_json, slots_in, texts_in

TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}
PROSE, SHORT = ("body", "text", "message", "comment", "description", "content"), 80
MOST_MEMBERS = 30  # of an object that gets a control for each


class CorrectionForm:
    """It has a control for each argument or, `as_json`, one box for all, in which members can be added."""

    def __init__(self, question: Question, data: Mapping[str, Any]) -> None:
        tool = declared(question.tool)
        schema = tool.parameters if tool else {}  # only a worker can ask an MCP server for its own
        self.stored = cast("Json", as_meant(question.final_arguments, schema))
        self.fixed = fixed_arguments(question)
        self.slots = [
            each for each in slots_in(_whole(schema, self.stored)) if each.path[0] not in self.fixed
        ]
        self.prefix = f"{question.pk}:"
        self.texts, self.json = texts_in(data, self.prefix), data.get("arguments")

    @property
    def is_bound(self) -> bool:
        return bool(self.texts) or self.json is not None

    def arguments(self) -> Json:
        """Whatever has not been touched stays exactly as it was, its line ends too."""
        if self.json is not None:
            if not isinstance(given := from_json(self.json), dict):
                raise ValidationError({"arguments": "They must be a JSON object."})
            return {name: each for name, each in self.stored.items() if name in self.fixed} | given
        arguments = copy.deepcopy(self.stored)
        for slot in self.slots:
            before = with_plain_lines(slot.show(slot.value_in(self.stored)))
            if (text := self.texts.get(slot.name, before)) != before:
                _put(arguments, slot, text)
        return arguments

    def controls(self) -> SafeString:
        return Layout(self.slots, self.stored).render(self.prefix, self.texts or None)

    def as_json(self) -> str:
        free = {name: each for name, each in self.arguments().items() if name not in self.fixed}
        return json.dumps(free, indent=2, ensure_ascii=False)


def _put(arguments: Json, slot: Slot, text: str) -> None:
    first, last = slot.path[0], slot.path[-1]
    if slot.path[1:] and not isinstance(arguments.get(first), dict):
        arguments[first] = {}
    place = arguments[first] if slot.path[1:] else arguments
    if text.strip():
        place[last] = slot.read(text)
    else:
        place.pop(last, None)


def _whole(schema: Json, arguments: Json) -> Json:
    """Complete a tool's schema from the arguments themselves, so that a text in a JSON body gets a box."""
    known = schema.get("properties", {})
    properties = {name: _of(name, arguments.get(name), known.get(name, {})) for name in known | arguments}
    return schema | {"properties": properties, "required": schema.get("required", list(arguments))}


def _of(name: str, value: object, known: Json) -> Json:
    match value:
        case dict() if 0 < len(value) <= MOST_MEMBERS and not known.get("properties"):
            return {"type": "object", "properties": {key: _of(key, each, {}) for key, each in value.items()}}
        case str():
            return (known or {"type": "string"}) | {"x-prose": name in PROSE or len(value) > SHORT}
        case list() if value and not known and all(isinstance(each, str) for each in value):
            return {"type": "array", "items": {"type": "string"}}
    return known or {"type": TYPES.get(type(value))}
