"""Text and JSON that every database can store."""

import math
import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

from django.core.exceptions import ValidationError

T = TypeVar("T")

MAX_NESTING = 64
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(value: T) -> T:
    """Replace what PostgreSQL cannot store. Use it on output from models and programs."""
    return map_strings(value, _storable_text)


def _storable_text(text: str) -> str:
    if (text.isascii() and "\0" not in text) or not UNSTORABLE.search(text):
        return text
    # A stream may split a surrogate pair over two chunks: the round trip joins the halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x00", "\ufffd")


def map_strings(value: T, change: Callable[[str], str]) -> T:
    """A copy with every string changed, and with null for the numbers that JSON lacks."""

    def copy(item: Any) -> Any:
        match item:
            case str():
                return change(item)
            case float() if not math.isfinite(item):
                return None
            case dict():
                return {copy(key): copy(inner) for key, inner in item.items()}
            case list() | tuple():
                return [copy(inner) for inner in item]
        return item

    return cast("T", copy(value))


def require_storable(value: object, path: tuple[str, ...] = ()) -> None:
    """Raise a ValidationError for what PostgreSQL cannot store. Use it on input from people."""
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
