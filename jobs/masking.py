"""Hiding what looks like a secret, in text whose secrets nobody has named."""

import re
from typing import Any

from jobs.processes.output import MASK

LENGTH, ITEMS, DEPTH = 500, 30, 6
NAME = "(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret)[_-]?key"
NAME += "|authorization|cookie|credentials?)"
SECRET_NAME = re.compile(f"{NAME}$", re.IGNORECASE)
SECRETS = re.compile(
    rf"""(\b(?:bearer|basic)\ )[\w.~+/=-]{{6,}}
    |({NAME}["']?\ ?[=:]\ ?|--[\w-]{{0,20}}{NAME}\ |\ (?:-u|--user)\ [\w.@-]{{1,100}}:)
        (?!\ |bearer\ |basic\ )(?:"[^"]{{0,500}}"|'[^']{{0,500}}'|["']?[^\s"'&]+)
    |(://[^/\s:@]{{0,100}}:)[^/\s@]{{1,200}}(?=@)
    |\b(?:sk-|ncr?_|gh[opsu]_|github_pat_|xox[abp]-|whsec_|AKIA)[\w.-]{{12,}}""",
    re.IGNORECASE | re.VERBOSE,
)


def masked(value: Any, depth: int = 0) -> Any:
    """Also shortened, since it is for a record."""
    match value:
        case str():
            text = SECRETS.sub(lambda found: "".join(found.groups("")) + MASK, value[: 8 * LENGTH])
            return text if len(text) <= LENGTH and len(value) <= 8 * LENGTH else f"{text[:LENGTH]}…"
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
