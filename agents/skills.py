"""SKILL.md: YAML front matter between two lines of dashes, and then the instructions."""

import re
import unicodedata
from typing import Any

import yaml
from django.core.exceptions import ValidationError
from yaml.reader import ReaderError

from jobs.text.encodings import decode, with_plain_lines
from jobs.text.storable import require_storable

PARTS = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
BARE_VALUE = re.compile(r"^(description):[ \t]+(?![\"'>|])(.*\S)[ \t]*$", re.MULTILINE)
NO_BREAK_SPACE = re.compile(r"^[ -]*(?:[\w-]+:)?\xa0", re.MULTILINE)  # as in text pasted from a page


class Loader(yaml.BaseLoader):
    """Every value is text, so that a skill may be named `no`. An alias could make a small file huge."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValidationError("The front matter may not use YAML aliases.")
        return super().compose_node(parent, index)


def read_skill(content: bytes) -> dict[str, Any]:
    """The fields of a Skill."""
    text = with_plain_lines(decode(content))
    require_storable(text)
    if not (parts := PARTS.match(text)):
        raise ValidationError(
            "A SKILL.md begins with ---, then name: and description: lines, then --- again."
        )
    front = _front_matter(parts[1], first_line=text[: parts.start(1)].count("\n") + 1)
    name, tools = front.pop("name", ""), front.pop("allowed-tools", [])
    return {
        "name": unicodedata.normalize("NFC", name) if isinstance(name, str) else name,
        "description": front.pop("description", ""),
        "tools": re.findall(r"[^\s,(]+(?:\([^)]*\))?", tools) if isinstance(tools, str) else tools,
        "text": parts[2].strip(),
        "metadata": front,
    }


def _front_matter(text: str, first_line: int) -> dict[str, Any]:
    """Parse the YAML. Like other readers, accept the invalid `description: Use when: …`."""
    errors = []
    for attempt in (text, BARE_VALUE.sub(r"\1: >-\n  \2", text)):
        try:
            front = yaml.load(attempt, Loader)
        except (yaml.YAMLError, RecursionError) as error:
            errors.append(error)
            continue
        if not isinstance(front, dict):
            raise ValidationError("The front matter needs name: and description: lines.")
        require_storable(front)
        return front
    line, problem = _fault(text, errors[0])
    raise ValidationError(f"Line {first_line + line} is not YAML: {problem}.")


def _fault(text: str, error: Exception) -> tuple[int, str]:
    """Return the error's line and a description, naming an invisible character as PyYAML does not."""
    if isinstance(error, ReaderError):
        return text.count("\n", 0, error.position), f"it holds the character U+{error.character:04X}"
    if found := NO_BREAK_SPACE.search(text):
        return text.count("\n", 0, found.end()), "it has a no-break space in place of a plain one"
    mark = getattr(error, "problem_mark", None)
    return mark.line if mark else 0, getattr(error, "problem", "it cannot be read")
