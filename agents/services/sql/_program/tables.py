"""A database's tables, in as much detail as fits."""

from bisect import bisect_right
from itertools import accumulate

from agents.services.sql._program.database import Table


def describe(tables: list[Table], words: list[str], room: int) -> str:
    """With `words`, describe only the tables that have one in their name or, failing that, anywhere."""
    if not tables:
        return "There is no table that this login may read."
    chosen = sorted(tables, key=lambda each: each.name)
    if words and not (chosen := _matching(chosen, [word.lower() for word in words])):
        return f"None of the {len(tables):,} tables has that in its name or its columns."
    lines = [
        f"{each.name}({', '.join(each.parts)}){f' -- {each.note}' if each.note else ''}" for each in chosen
    ]
    if len(_fitting(lines, room)) == len(lines):
        return "\n".join(lines)
    whole = (_fitting(lines, room * 3 // 4) or [lines[0][: room * 3 // 4] + "…"]) if words else []
    rest = [each.name for each in chosen[len(whole) :]]
    names = _fitting(rest, room - sum(map(len, whole)))
    left_out = f", and {len(rest) - len(names):,} more" if len(names) < len(rest) else ""
    count = f"{len(rest):,} {'more ' if whole else ''}tables. Give `match` to find some and see their columns"
    return "\n".join([*whole, *([f"{count}: {', '.join(names)}{left_out}"] if rest else [])])


def _matching(tables: list[Table], words: list[str]) -> list[Table]:
    """Those that a word names exactly come first."""
    found: dict[str, Table] = {}
    for word in words:
        named = [each for each in tables if word in each.name.lower()]
        others = (each for each in tables if word in " ".join([each.note, *each.parts]).lower())
        found |= {each.name: each for each in named or others}
    return sorted(found.values(), key=lambda each: not _spellings(each.name) & set(words))


def _spellings(name: str) -> set[str]:
    return {name.lower(), name.lower().rpartition(".")[2].strip('"`')}


def _fitting(texts: list[str], room: int) -> list[str]:
    return texts[: bisect_right(list(accumulate(len(each) + 2 for each in texts)), room)]
