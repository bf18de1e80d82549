"""A reader's program. It takes a JMESPath expression and JSON, and writes the part that is selected."""

import json
import sys

import jmespath

from agents.isolation.refusal import refuse

MAX_LENGTH = 25_000_000


def main(expression: str) -> None:
    try:
        whole = json.loads(sys.stdin.buffer.read())
    except (ValueError, RecursionError):
        refuse("is not JSON")
    try:
        part = json.dumps(jmespath.search(expression, whole), ensure_ascii=False, separators=(",", ":"))
    except (ValueError, TypeError) as error:
        refuse(f"does not fit the expression: {' '.join(str(error).split())[:300]}")
    if part == "null":
        refuse("has nothing there")
    if len(part) > MAX_LENGTH:
        refuse(f"gives more than {MAX_LENGTH:,} characters")
    sys.stdout.buffer.write(part.encode(errors="replace"))
