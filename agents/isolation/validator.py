"""A reader's program. It takes a JSON Schema and a value, and writes where the value does not fit."""

import json
import sys
from itertools import islice
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable

from agents.isolation.refusal import refuse

MAX_FAULTS = 10


def validator_for(schema: dict[str, Any]) -> Any:
    named = schema if isinstance(schema.get("$schema", ""), str) else {}
    return jsonschema.validators.validator_for(named, default=jsonschema.Draft202012Validator)


def main() -> None:
    schema, value = json.load(sys.stdin)
    # An empty registry, so that a $ref cannot make it fetch anything.
    faults = validator_for(schema)(schema, registry=Registry()).iter_errors(value)
    try:
        json.dump(
            [f"{each.json_path}: {each.message[:300]}" for each in islice(faults, MAX_FAULTS)], sys.stdout
        )
    except (Unresolvable, RecursionError) as error:
        refuse(f"has a $ref that cannot be followed: {' '.join(str(error).split())[:300]}")
