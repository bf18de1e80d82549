"""Text and JSON that every database can store."""

import math
import re
from typing import Any, TypeVar, cast

from django.core.exceptions import ValidationError

T = TypeVar("T")

MAX_NESTING = 64
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(value: T) -> T:
    """Replace what PostgreSQL refuses. For what models and programs produce, which cannot be sent back."""
    return cast("T", _replaced(value))


def _replaced(value: Any) -> Any:
    match value:
        case str() if UNSTORABLE.search(value):
            # A stream may split a surrogate pair over two chunks: the round trip joins the halves.
            joined = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return joined.replace("\x00", "\ufffd")
        case float() if not math.isfinite(value):
            return None
        case dict():
            return {_replaced(key): _replaced(item) for key, item in value.items()}
        case list() | tuple():
            return [_replaced(item) for item in value]
    return value


def require_storable(value: object, path: tuple[str, ...] = ()) -> None:
    """Refuse what PostgreSQL refuses. For what people send, which is never changed behind their backs."""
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


def head_and_tail(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
