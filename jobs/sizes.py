"""How much people may write."""

import json

from django.core.exceptions import ValidationError

MAX_TEXT = 1_000_000  # characters, of a message or of a text in a job's input
MAX_OUTPUT_SCHEMA = 100_000  # characters, as JSON
MAX_UNREAD = 100  # people's messages that wait for one run
MAX_WIRES = 100  # a task's triggers, and its destinations


def validate_input(input: object) -> None:
    for name, value in input.items() if isinstance(input, dict) else ():
        if isinstance(value, str) and len(value) > MAX_TEXT:
            raise ValidationError({"input": f"{name}: May have {MAX_TEXT:,} characters at most."})
        if name == "output_schema" and len(json.dumps(value, ensure_ascii=False)) > MAX_OUTPUT_SCHEMA:
            raise ValidationError(
                {"input": f"{name}: May have {MAX_OUTPUT_SCHEMA:,} characters at most, as JSON."}
            )
