"""Checking JSON Schemas, and rewriting them for providers, each of which refuses a part of the standard."""

import json
from collections.abc import Callable
from typing import Any

from pydantic import WithJsonSchema

from jobs.text.order import required_first

Schema = dict[str, Any]

UNIONS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")
MAPS = ("properties", "patternProperties", *DEFINITIONS)
LISTS = (*UNIONS, "prefixItems")
SINGLES = ("items", "additionalProperties", "not")
ANNOTATIONS = {"$schema", "$comment", "$defs", "definitions", "title", "description", "default", "examples"}
ANNOTATIONS |= {"then", "else", "minContains", "maxContains"}  # which other keywords read
MAX_INLINED = 2_000  # references, since a few nested ones can stand for millions
NOT_AT_THE_TOP = (*UNIONS, "enum", "const", "not", "if", "then", "else", "$schema")
OPENAPI = {"type", "description", "nullable", "enum", "properties", "required", "items", "anyOf"}
OPENAPI |= {"minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern"}
STRUCTURE = {"type", "description", "enum", "const", "properties", "required", "items", "anyOf"}
SELDOM_REACHED = 2_000  # a length that a model needs no warning of

# For an argument whose bounds no model gets near. The tool still checks them.
JUST_TEXT, JUST_AN_INTEGER = WithJsonSchema({"type": "string"}), WithJsonSchema({"type": "integer"})


def for_tool(schema: Schema) -> Schema:
    """Return a schema that is one object at the top, with its references written out.

    It may allow more than the original, which the tool itself still checks.
    """
    whole = _inlined(schema)
    definitions = {name: whole.pop(name) for name in DEFINITIONS if name in whole}
    top = _merged(whole) | (definitions if "'$ref'" in repr(whole) else {})
    return _mapped(top, lambda part: _in_common_terms(_without_dangling(part, top)))


def for_model(schema: Schema) -> Schema:
    """Leave out what tells a model nothing, since it is paid for in every request. The tool still checks."""

    def shorten(part: Schema) -> Schema:
        choices = _listed(part, "anyOf", dict)
        if len(choices) == 2 and choices[1] == {"type": "null"} and part.get("default", ...) is None:
            part = choices[0] | {name: value for name, value in part.items() if name != "anyOf"}
        return {name: value for name, value in part.items() if not _goes_without_saying(name, value)}

    return _mapped(schema, shorten)


def _goes_without_saying(keyword: str, value: object) -> bool:
    match keyword, value:
        case ("title", str()) | ("additionalProperties", False) | ("minLength" | "minItems", 1):
            return True
        case "default", None | False | "":
            return True
        case "maxLength", int(length):
            return length > SELDOM_REACHED
    return False


def as_openapi(schema: Schema) -> Schema:
    """Return only the keywords of OpenAPI's subset, which is all that some of Google's servers know."""

    def reduce(part: Schema) -> Schema:
        part = _with_any_of(part)
        if isinstance(part.get("const"), str):
            part = part | {"type": "string", "enum": [part["const"]]}
        if isinstance(types := part.get("type"), list):
            part = part | {"type": next((each for each in types if each != "null"), "string")}
        if part.get("enum") != _listed(part, "enum", str):  # it has only enums of strings
            part = {name: value for name, value in part.items() if name != "enum"}
        return {name: value for name, value in part.items() if name in OPENAPI}

    return _mapped(schema, reduce)


def property_names(schema: Schema) -> set[str]:
    """Return the names of its properties, at any depth."""
    found = set[str]()

    def note(part: Schema) -> Schema:
        found.update(part["properties"] if isinstance(part.get("properties"), dict) else ())
        return part

    _mapped(schema, note)
    return found


def with_names(schema: Schema, names: dict[str, str]) -> Schema:
    """Rename properties at any depth. Each keeps its own name in its description, since that has meaning."""

    def described(name: str, part: object) -> object:
        if name not in names or not isinstance(part, dict):
            return part
        return part | {"description": f"{name}: {part['description']}" if "description" in part else name}

    def rename(part: Schema) -> Schema:
        if isinstance(own := part.get("properties"), dict):
            part["properties"] = {names.get(name, name): described(name, each) for name, each in own.items()}
        if required := _listed(part, "required", str):
            part["required"] = [names.get(name, name) for name in required]
        return part

    return _mapped(schema, rename)


def alternatives(parts: list[Any], root: Schema) -> list[Schema]:
    """Return these subschemas, with the branches of their unions and the targets of their references."""
    found: dict[int, Schema] = {}
    left = list(parts)
    while left:
        if isinstance(part := left.pop(), dict) and id(part) not in found:
            found[id(part)] = part
            left += [each for union in UNIONS for each in _listed(part, union, dict)]
            left += [resolve(part["$ref"], root)] if isinstance(part.get("$ref"), str) else []
    return list(found.values())


def for_items(schema: Schema) -> list[Any]:
    """Return the subschemas that may apply to an item of an array."""
    return [schema.get("items"), *_listed(schema, "prefixItems", dict)]


def for_other_keys(schema: Schema) -> list[Any]:
    """Return the subschemas that may apply to a key which is not among its properties."""
    patterns = schema.get("patternProperties")
    return [schema.get("additionalProperties"), *(patterns.values() if isinstance(patterns, dict) else ())]


def for_output(schema: Schema, *, all_required: bool = False) -> Schema | None:
    """Return the structure alone, with every object closed, or None if that would lose valid answers."""
    is_expressible = schema.get("type") == "object"

    def close(part: Schema) -> Schema:
        nonlocal is_expressible
        part = _with_any_of(part)
        is_expressible &= bool(part.keys() & {"type", "anyOf", "enum", "const"})
        is_expressible &= not part.keys() & {"$ref", "allOf", "prefixItems", "patternProperties"}
        kept = {name: value for name, value in part.items() if name in STRUCTURE}
        if "array" in _types(part):
            is_expressible &= isinstance(part.get("items"), dict)
        if "object" not in _types(part):
            return kept
        names, required = set(part.get("properties", {})), set(part.get("required", []))
        is_expressible &= bool(names) and not part.get("additionalProperties")
        is_expressible &= names == required if all_required else names >= required
        return kept | {"additionalProperties": False}

    whole = {name: part for name, part in _inlined(schema).items() if name not in DEFINITIONS}
    closed = _mapped(whole, close)
    return closed if is_expressible and "anyOf" not in closed else None


def in_order(schema: Schema) -> Schema:
    """The same from any database, since a model writes in this order: a reason before its verdict, say."""

    def order(part: Schema) -> Schema:
        own = part.get("properties")
        return part | {"properties": required_first(own, part)} if isinstance(own, dict) else part

    return _mapped(json.loads(json.dumps(schema, sort_keys=True)), order)


def check_schema(schema: Schema) -> Schema:
    import jsonschema

    try:
        validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"Is not a JSON Schema: {error.message}") from None
    return schema


def unknown_keywords(schema: Schema) -> list[str]:
    """Return the keywords, at any depth, that validation would pass over and that are no annotation."""
    known, found = {*validator_for(schema).VALIDATORS, *ANNOTATIONS} - {"format"}, list[str]()

    def note(part: Schema) -> Schema:
        found.extend(name for name in part if name not in known)
        return part

    _mapped(schema, note)
    return found


def validator_for(schema: Schema) -> Any:
    import jsonschema

    named = schema if isinstance(schema.get("$schema", ""), str) else {}
    return jsonschema.validators.validator_for(named, default=jsonschema.Draft202012Validator)


def _mapped(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Apply the change to every subschema, from the inside out."""
    return change(_with_parts(schema, lambda part: _mapped(part, change)))


def _with_parts(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    def changed(part: object) -> object:
        return change(part) if isinstance(part, dict) else part

    parts = dict(schema)
    for name, value in schema.items():
        if name in MAPS and isinstance(value, dict):
            parts[name] = {key: changed(each) for key, each in value.items()}
        elif name in LISTS and isinstance(value, list):
            parts[name] = list(map(changed, value))
        elif name in SINGLES:
            parts[name] = changed(value)
    return parts


def _inlined(root: Schema) -> Schema:
    """Write out the local references. One that is recursive stays."""
    left = MAX_INLINED

    def inline(part: Schema, within: tuple[str, ...]) -> Schema:
        nonlocal left
        reference = part.get("$ref")
        may_grow = left and len(within) < 20 and reference not in within
        if may_grow and isinstance(reference, str) and (target := resolve(reference, root)):
            left -= 1
            beside = {name: value for name, value in part.items() if name != "$ref"}
            return inline(target | beside, (*within, reference))
        return _with_parts(part, lambda inner: inline(inner, within))

    definitions = {name: root[name] for name in DEFINITIONS if name in root}
    return (
        inline({name: part for name, part in root.items() if name not in definitions}, ("#",)) | definitions
    )


def resolve(reference: str, root: Schema) -> Schema | None:
    target: Any = root if reference.startswith("#") else None
    for step in reference.split("/")[1:]:
        target = {str(at): each for at, each in enumerate(target)} if isinstance(target, list) else target
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    return target if isinstance(target, dict) else None


def _merged(schema: Schema) -> Schema:
    """Make one object of a union: with every branch's properties, and requiring what all of them require."""
    own = schema.get("properties")
    choices = {name: [each] for name, each in own.items()} if isinstance(own, dict) else {}
    required, hints = _listed(schema, "required", str), []
    for union in UNIONS:
        branches = list(map(_merged, _listed(schema, union, dict)))
        needs = [each.get("required", []) for each in branches]
        for name, part in (pair for each in branches for pair in each["properties"].items()):
            if part not in choices.setdefault(name, []):
                choices[name].append(part)
        is_all = union == "allOf"
        required += [name for each in needs for name in each if is_all or all(name in n for n in needs)]
        if not is_all and all(needs) and len(set(map(frozenset, needs))) > 1:
            hints.append("Give " + ", or ".join(" and ".join(each) for each in needs) + ".")
    top = {name: value for name, value in schema.items() if name not in (*NOT_AT_THE_TOP, "required")}
    top |= {"description": " ".join([str(top.get("description", "")), *hints]).strip()} if hints else {}
    properties = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in choices.items()}
    needed = {"required": list(dict.fromkeys(required))} if required else {}
    return top | {"type": "object", "properties": properties} | needed


def _without_dangling(part: Schema, root: Schema) -> Schema:
    reference = part.get("$ref")
    is_dangling = isinstance(reference, str) and resolve(reference, root) is None
    return {name: value for name, value in part.items() if not (is_dangling and name == "$ref")}


def _in_common_terms(schema: Schema) -> Schema:
    """Gemini refuses an exclusive bound, and OpenAI an array with no `items`."""
    schema = schema | ({"items": {}} if "array" in _types(schema) and "items" not in schema else {})
    for exclusive, inclusive, step in [
        ("exclusiveMinimum", "minimum", 1),
        ("exclusiveMaximum", "maximum", -1),
    ]:
        if type(bound := schema.pop(exclusive, None)) in (int, float):
            schema[inclusive] = bound + step if _types(schema) == ["integer"] else bound
    return schema


def _with_any_of(schema: Schema) -> Schema:
    return {"anyOf" if name == "oneOf" else name: value for name, value in schema.items()}


def _types(schema: Schema) -> list[object]:
    return types if isinstance(types := schema.get("type"), list) else [types]


def _listed(schema: Schema, keyword: str, kind: type) -> list[Any]:
    """An MCP server's schema may have anything anywhere."""
    value = schema.get(keyword)
    return [each for each in value if isinstance(each, kind)] if isinstance(value, list) else []
