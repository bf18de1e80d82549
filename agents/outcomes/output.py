"""A final reply as an object that fits the caller's JSON Schema."""

import json
import re
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable

from jobs.outcomes import Failed

REPAIRS = 2
FENCED = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL)


class Unfit(Exception):
    pass


def check_schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        _validator(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"Is not a JSON Schema: {error.message}") from None
    return schema


def read(text: str, schema: dict[str, Any]) -> Any:
    value = json_in(text)
    try:
        # An empty registry, so that a $ref cannot make the worker fetch anything.
        errors = list(_validator(schema)(schema, registry=Registry()).iter_errors(value))
    except (Unresolvable, RecursionError) as error:
        raise Failed("input", f"output_schema: A $ref cannot be followed: {error}") from None
    if errors:
        raise Unfit("; ".join(f"{each.json_path}: {each.message[:300]}" for each in errors[:10]))
    return value


def json_in(text: str) -> Any:
    """Models wrap JSON in fences and chatter, however they are asked."""
    braced = text[text.find("{") : text.rfind("}") + 1]
    for candidate in [text, *FENCED.findall(text)[::-1], braced]:
        try:
            return json.loads(candidate, parse_constant=_refuse)
        except (ValueError, RecursionError):
            continue
    raise Unfit("it holds no valid JSON")


def _refuse(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}")


def _validator(schema: dict[str, Any]) -> Any:
    named = schema if isinstance(schema.get("$schema", ""), str) else {}
    return jsonschema.validators.validator_for(named, default=jsonschema.Draft202012Validator)
