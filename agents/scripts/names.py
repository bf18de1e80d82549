"""What tools are called in a script. A hyphen in a name may be written as it is, or as an underscore."""

import re
from collections.abc import Iterable

from agents.catalog import TOOLS

ASK, HAND_OVER = "ask", "hand_over"
GIVEN = ("items", "payload", "state", "row", "upstream", "precheck", "event")  # to a run's script

HYPHEN = "ˍ"  # a letter, to Python. It keeps the tools a-b and a_b apart
OF_A_SERVICE = re.compile(r"[a-z0-9]+__[\w-]+__[\w-]+")
CALLED = re.compile(r"(?<![\w.-])[a-zA-Z][\w-]{0,200}(?=\()")
TEXT = r"""(?P<quote>"{3}|'{3}|"|')(?:\\.|(?!(?P=quote))[^\\])*+(?P=quote)?"""
PIECE = re.compile(rf"(?P<formatted>\b(?i:r?f|fr))?{TEXT}|#[^\n]*|{CALLED.pattern}", re.DOTALL)


def with_identifiers(code: str) -> str:
    """Python would read `http__my-shop__get(...)` as a subtraction. Plain strings stay as they are."""
    return PIECE.sub(
        lambda found: CALLED.sub(_spelled, found[0]) if found["formatted"] else _spelled(found), code
    )


def _spelled(found: re.Match[str]) -> str:
    is_tool = found[0] in TOOLS or OF_A_SERVICE.fullmatch(found[0])
    return found[0].replace("-", HYPHEN) if is_tool else found[0]


def tool_named(function: str, known: Iterable[str]) -> str | None:
    """One of a service's or a server's is passed on even if it is unknown, for the gate to say why."""
    name, names = function.replace(HYPHEN, "-"), list(known)
    if name in names:
        return name
    alike = [each for each in names if each.replace("-", "_") == name]
    return alike[0] if len(alike) == 1 else name if OF_A_SERVICE.fullmatch(name) else None
