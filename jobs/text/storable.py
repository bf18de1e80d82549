"""Text and JSON that every database can store."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

import orjson
from django.core.exceptions import ValidationError
from pydantic_core import to_json, to_jsonable_python

T = TypeVar("T")

MAX_NESTING = 64
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def json_of(value: object, in_order: bool = False) -> bytes:
    """Serialise it, at half of pydantic's cost for the small values that each step has many of."""
    try:
        return orjson.dumps(value, to_jsonable_python, orjson.OPT_SORT_KEYS if in_order else 0)
    except orjson.JSONEncodeError:  # a model may write a number of more than 64 bits
        return to_json(value, inf_nan_mode="null")


def storable(value: T) -> T:
    """Replace what PostgreSQL cannot store. Use it on output from models and programs."""
    if isinstance(value, str):
        return value if value.isascii() and "\0" not in value else cast("T", _storable_text(value))
    return value if _clean_json(value) else map_strings(value, _storable_text)


def _clean_json(value: object) -> bytes:
    """The value's JSON if it surely holds nothing unstorable, which is far quicker to tell than by a walk."""
    if type(value) is not dict and type(value) is not list:
        return b""
    try:
        raw = to_json(value)
    except ValueError:  # half of a surrogate pair, or a type that JSON lacks
        return b""
    return b"" if b"\\u0000" in raw or b"NaN" in raw or b"Infinity" in raw else raw


def _storable_text(text: str) -> str:
    if (text.isascii() and "\0" not in text) or not UNSTORABLE.search(text):
        return text
    # A stream may split a surrogate pair over two chunks: the round trip joins the halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x00", "\ufffd")


def map_strings(value: T, change: Callable[[str], str]) -> T:
    """A copy with every string changed, and with null for the numbers that JSON lacks."""
    mapped: Any = value
    match value:
        case str():
            mapped = change(value)
        case float() if not math.isfinite(value):
            mapped = None
        case dict():
            mapped = {map_strings(key, change): map_strings(inner, change) for key, inner in value.items()}
        case list() | tuple():
            mapped = [map_strings(inner, change) for inner in value]
    return cast("T", mapped)


def require_storable(value: object, path: tuple[str, ...] = ()) -> None:
    """Raise a ValidationError for what PostgreSQL cannot store. Use it on input from people."""
    raw = b"" if path[1:] else _clean_json(value)
    if raw and len(path) + raw.count(b"{") + raw.count(b"[") <= MAX_NESTING:
        return
    match value:
        case _ if len(path) > MAX_NESTING:
            raise _invalid(path[:1], f"Is nested more than {MAX_NESTING} levels deep.")
        case str() if found := UNSTORABLE.search(value):
            raise _invalid(path, f"Holds the character U+{ord(found[0]):04X}, which cannot be stored.")
        case float() if not math.isfinite(value):
            raise _invalid(path, "Is not a finite number.")
        case dict():
            for key, item in value.items():
                require_storable(key, path)
                require_storable(item, (*path, key))
        case list():
            for index, item in enumerate(value):
                require_storable(item, (*path, str(index)))


def _invalid(path: tuple[str, ...], problem: str) -> ValidationError:
    if not path:
        return ValidationError(problem)
    field, *inner = path
    return ValidationError({field: f"{'.'.join(inner)}: {problem}" if inner else problem})
