"""A reader's program. It takes JSON Schemas, each with some values, and writes which of those fit."""

import json
import sys

from referencing import Registry

from agents.schemas import validator_for


def main() -> None:
    verdicts = []
    for schema, values in json.load(sys.stdin):
        validator = validator_for(schema)(schema, registry=Registry())  # so that a $ref fetches nothing
        verdicts.append(list(map(validator.is_valid, values)))
    json.dump(verdicts, sys.stdout)
