"""Replacing one passage of a text, which spares a model from sending all of it again."""

from typing import Annotated

from pydantic import Field

from agents.tools.registry import ToolError

Old = Annotated[str, Field(min_length=1)]


def require_once(old: str, text: str, name: str) -> None:
    if (count := text.count(old)) != 1:
        advice = "Give more of what is around it." if count else "Copy it exactly, as it now stands."
        raise ToolError(f"`old` occurs {count} times in {name}. {advice}")


def edited(text: str, old: str, new: str, name: str, most: int) -> str:
    require_once(old, text, name)
    if len(text := text.replace(old, new)) > most:
        raise ToolError(f"That would give {name} {len(text):,} characters, and the limit is {most:,}.")
    return text
