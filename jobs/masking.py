"""Hiding what looks like a secret, in text whose secrets nobody has named."""

import re
from typing import Any

from jobs.processes.output import MASK
from jobs.text import head_and_tail

LENGTH, ITEMS, DEPTH = 500, 30, 6
NAME = r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[_-]?key|authorization|cookie)"
SECRET_NAME = re.compile(f"{NAME}$", re.IGNORECASE)
SECRETS = re.compile(
    rf"""(\b(?:bearer|basic)\ )[\w.~+/=-]{{6,}}
    |({NAME}["']?(?:=|:\ ?)["']?)(?!bearer\ |basic\ )[^\s"'&]+
    |(://[^/\s:@]{{0,100}}:)[^/\s@]{{1,200}}(?=@)
    |\b(?:sk-|ncr?_|gh[opsu]_|github_pat_|xox[abp]-|whsec_|AKIA)[\w.-]{{12,}}""",
    re.IGNORECASE | re.VERBOSE,
)


def masked(value: Any, depth: int = 0) -> Any:
    """Also shortened, since it is for a record."""
    match value:
        case str():
            return head_and_tail(SECRETS.sub(lambda found: "".join(found.groups("")) + MASK, value), LENGTH)
        case dict() | list() if depth == DEPTH:
            return "…"
        case dict():
            return {
                name[:LENGTH]: MASK if SECRET_NAME.search(name) else masked(inner, depth + 1)
                for name, inner in list(value.items())[:ITEMS]
            }
        case list():
            return [masked(inner, depth + 1) for inner in value[:ITEMS]] + ["…"] * (len(value) > ITEMS)
    return value
