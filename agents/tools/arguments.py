"""Reading a model's arguments as they were meant, where the tool's JSON Schema leaves only one meaning."""

import json
import re
from typing import Any

from django.core.exceptions import ValidationError

from agents.catalog import Tool, ToolError
from agents.schemas import UNIONS, resolve
from jobs.schemas import reason_of
from jobs.text.storable import storable

TYPES: dict[type, set[str]] = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    str: {"string"},
    list: {"array"},
    dict: {"object"},
}
JSON_START = re.compile(r'\s*([-"[{\d]|true|false|null|NaN|Infinity)')

Schemas = list[Any]  # a value may fit any one of them


def as_meant(arguments: object, schema: dict[str, Any]) -> object:
    """At any depth, leave out a null that stands for "not given", and unpack JSON that was sent as a string.

    Only a value that the schema does not allow as it stands is changed.
    """
    is_plain = isinstance(arguments, dict) and all(map(_is_plain, arguments.values()))
    return arguments if is_plain else _mended(arguments, [schema], schema)


def _is_plain(value: object) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and not JSON_START.match(value))


def _mended(value: Any, schemas: Schemas, root: dict[str, Any]) -> Any:
    if isinstance(value, str) and JSON_START.match(value) and not _fitting(value, schemas, root):
        value = _unpacked(value, schemas, root)
    if not isinstance(value, list | dict) or not (fitting := _fitting(value, schemas, root)):
        return value
    if isinstance(value, list):
        return [_mended(item, [_item(each, at) for each in fitting], root) for at, item in enumerate(value)]
    return {
        name: _mended(inner, _property(fitting, name), root)
        for name, inner in value.items()
        if inner is not None or not _null_means_absent(name, fitting, root)
    }


def _unpacked(text: str, schemas: Schemas, root: dict[str, Any]) -> Any:
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if _fitting(value, schemas, root) else text


def _null_means_absent(name: str, objects: Schemas, root: dict[str, Any]) -> bool:
    is_optional = any(name not in _part(each, "required", list) for each in objects)
    return is_optional and not _fitting(None, _property(objects, name), root)


def _property(objects: Schemas, name: str) -> Schemas:
    named = [each["properties"][name] for each in objects if name in _part(each, "properties", dict)]
    return named or [each.get("additionalProperties") for each in objects]


def _item(array: dict[str, Any], index: int) -> Any:
    first = _part(array, "prefixItems", list)
    return first[index] if index < len(first) else array.get("items")


def _fitting(value: object, schemas: Schemas, root: dict[str, Any]) -> Schemas:
    """The alternatives that allow a value of this type, with references and unions opened up."""
    found: Schemas = []
    waiting, seen = list(schemas), set()
    while waiting:
        if id(schema := waiting.pop()) in seen:
            continue
        seen.add(id(schema))
        if not isinstance(schema, dict):
            found.append({})
        elif alternatives := _alternatives(schema, root):
            waiting += alternatives
        elif _allows(schema, value):
            found.append(schema)
    return found


def _alternatives(schema: dict[str, Any], root: dict[str, Any]) -> Schemas:
    if "type" in schema:
        return []
    if (reference := _part(schema, "$ref", str)).startswith("#"):
        return [resolve(reference, root)]
    return [each for union in UNIONS for each in _part(schema, union, list)]


def _allows(schema: dict[str, Any], value: object) -> bool:
    if value is None and schema.get("nullable"):
        return True
    if named := _part(schema, "type", list) or _part(schema, "type", str).split():
        return any(each in named for each in TYPES[type(value)])
    options = _part(schema, "enum", list)
    return not options or type(value) in map(type, options)


def _part(schema: dict[str, Any], keyword: str, kind: type) -> Any:
    """Return a keyword's value, or an empty one if it has the wrong type, as an MCP server's may."""
    return schema[keyword] if isinstance(schema.get(keyword), kind) else kind()


def _signature(tool: Tool) -> str:
    required = _part(tool.parameters, "required", list)
    parameters = [
        f"{name}{'' if name in required else '?'}: {_type_of(schema)}"
        for name, schema in _part(tool.parameters, "properties", dict).items()
    ]
    return f"{tool.name}({', '.join(parameters)})"


def _type_of(schema: object) -> str:
    if not isinstance(schema, dict):
        return "any"
    options = [json.dumps(each) for each in _part(schema, "enum", list)]
    named = _part(schema, "type", list) or _part(schema, "type", str).split()
    members = [_type_of(each) for union in UNIONS for each in _part(schema, union, list)]
    return " | ".join(str(each) for each in options or named or members if each != "null") or "any"


def parse_arguments(tool: Tool, text: str, *, is_a_guess: bool = False) -> dict[str, Any]:
    """They are a guess if the model may not have been sent the tool's schema."""
    try:
        return tool.parse(storable(as_meant(json.loads(text.strip() or "{}"), tool.parameters)))
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}") from None
    except ValidationError as error:
        usage = f"\nCall it as {_signature(tool)}" if is_a_guess else ""
        raise ToolError(f"Wrong arguments. {reason_of(error)}{usage}") from None
