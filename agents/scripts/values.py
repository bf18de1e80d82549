"""What crosses between a script and its tools: arguments as JSON, and results as values."""

import json
import re
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from agents.models import Message
from agents.models.message import SCRIPT
from agents.scripts.interpreter import Invocation, Raise
from agents.tools.calls import ERROR, NOT_DONE
from agents.tools.results import AS_JSON, CUT, unquoted

MAX_VALUE = 1_000_000  # characters of JSON: a call's arguments, or the script's last value
MAX_RESULT = 5_000_000  # characters that one call may answer with
JSON_STARTS = '{["tfn-0123456789'
REMARK = re.compile(r"\[[A-Z`].*\]")  # that Nightcrew has added after an answer


def as_json(value: object) -> str:
    """Raise TypeError or ValueError. It stops early, since a value may hold one list a million times."""
    pieces, length = [], 0
    for piece in json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).iterencode(value):
        pieces.append(piece)
        if (length := length + len(piece)) > MAX_VALUE:
            raise ValueError(f"It has more than {MAX_VALUE:,} characters as JSON.")
    return "".join(pieces)


def _plain(value: object) -> object:
    match value:
        case set() | frozenset():
            return sorted(value, key=repr)
        case date() | time():
            return value.isoformat()
        case Decimal():
            return str(value)
    raise TypeError("Only text, numbers, dates, lists and dicts can leave a script.")


def arguments_in(invocation: Invocation, parameters: Sequence[str]) -> str:
    """`parameters` are those that may be given by position."""
    by_position = dict(zip(parameters, invocation.positional, strict=False))
    if len(by_position) < len(invocation.positional) or by_position.keys() & invocation.named.keys():
        raise TypeError(f"Give {invocation.function} its arguments by name.")
    return as_json(by_position | invocation.named)


def value_of(result: Message) -> object:
    """What a call gives the script. It depends only on the stored result, so a replay gives the same."""
    facts, text = result.answers or {}, unquoted(result.text)
    if not facts["ok"]:
        return Raise("RuntimeError", text.removeprefix(ERROR))
    if NOT_DONE in facts:
        return {NOT_DONE: facts[NOT_DONE]}
    if AS_JSON in facts:
        return json.loads(facts[AS_JSON])
    if CUT in facts and result.role == SCRIPT:
        note = text.partition("\n")[0]
        return Raise("RuntimeError", f"The call succeeded, but its result is too long for a script. {note}")
    if facts["tool"].startswith("http__") and text.startswith("HTTP "):
        head, _, body = text.partition("\n\n")
        return _parsed(body or head, JSON_STARTS)
    return _parsed(text, "{[")  # a file that holds 42 is still a text


def _parsed(text: str, starts: str) -> Any:
    if not (start := text.lstrip()).startswith(tuple(starts)):
        return text
    try:
        value, end = json.JSONDecoder().raw_decode(start)
    except (ValueError, RecursionError):
        return text
    return value if all(map(REMARK.fullmatch, start[end:].strip().splitlines())) else text
