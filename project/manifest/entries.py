"""Parses a manifest into entries, which keep their line numbers for error messages."""

import json
import unicodedata
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml
from yaml.reader import ReaderError

from agents.skills import NO_BREAK_SPACE
from jobs.text.encodings import WESTERN_OR_OTHER_SCRIPTS, decode, with_plain_lines
from project.api.support.local import Json
from project.manifest.sections import SECTIONS, Section
from project.manifest.syntax import Loader

MAX_VALUES, MAX_CHARACTERS = 500_000, 100_000_000  # an alias can make a small file huge
LAYOUT = (
    "A file has `services:`, `collections:`, `agents:` and `tasks:`, "
    "each a list of entries that begin with `- name:`."
)
HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "alias": 'Put a value that begins with *, such as "*/5 * * * *", in quotes.',
    "'`'": "Take off any Markdown fence, and put a value that begins with ` in quotes.",
    "cannot start any token": "Put the value in quotes.",
    "mapping values are not allowed": "Put text that holds a colon in quotes, or check the indentation.",
    "unknown escape": "Put text that holds a backslash in single quotes.",
    "expected <block end>": "Check the indentation and the quotes.",
}

Path = tuple[str, ...]
Lines = dict[Path, int]


class ManifestError(Exception):
    def __init__(self, *found: tuple[int, str]) -> None:
        self.found = found

    def in_words(self) -> list[str]:
        return [f"Line {line}: {problem}" for line, problem in sorted(self.found)]


class Key(NamedTuple):
    kind: str
    name: str
    shared: bool


@dataclass(frozen=True)
class Entry:
    section: Section
    fields: Json
    path: Path
    lines: Lines

    def __str__(self) -> str:
        return f"{self.section.kind} {self.name}"

    @property
    def name(self) -> str:
        return str(self.fields["name"])

    @property
    def key(self) -> Key:
        return Key(self.section.kind, self.name, self.fields.get("shared") is True)

    def line_of(self, *path: str) -> int:
        """The line of this field or, if the file omits it, of its nearest parent."""
        return self.lines.get((*self.path, *path)) or self.line_of(*path[:-1])


def read(content: bytes) -> list[Entry]:
    return entries_in(*parse(text_of(content)))


def text_of(content: bytes) -> str:
    return with_plain_lines(decode(content, WESTERN_OR_OTHER_SCRIPTS))


def entries_in(document: object, lines: Lines) -> list[Entry]:
    if not isinstance(document, dict):
        raise ManifestError((lines.get((), 1), LAYOUT))
    for heading, items in document.items():
        if heading not in SECTIONS or not isinstance(items, list | None):
            raise ManifestError((lines.get((heading,), 1), f"{heading!r} does not fit here. {LAYOUT}"))
    entries = [
        Entry(section, _with_names_composed(fields), (heading, str(index)), lines)
        for heading, section in SECTIONS.items()
        for index, fields in enumerate(document.get(heading) or [])
    ]
    seen: set[object] = set()
    if found := [mistake for entry in entries if (mistake := _mistake_in(entry, seen))]:
        raise ManifestError(*found)
    return entries


def _with_names_composed(fields: Any) -> Any:
    """Normalise Unicode in names, since an editor may save an accent as a separate character."""
    if isinstance(fields, dict):
        triggers = fields["triggers"] if isinstance(fields.get("triggers"), list) else []
        for holder, key in [
            (fields, "name"),
            (fields.get("input"), "agent"),
            *((each, "task") for each in triggers),
        ]:
            if isinstance(holder, dict) and isinstance(holder.get(key), str):
                holder[key] = unicodedata.normalize("NFC", holder[key])
    return fields


def _mistake_in(entry: Entry, seen: set[object]) -> tuple[int, str] | None:
    fields: Any = entry.fields
    if not (isinstance(fields, dict) and fields.get("name") not in (None, "")):
        return entry.line_of(), f"This {entry.section.kind} has no name. {LAYOUT}"
    if not isinstance(fields["name"], str):
        return entry.line_of("name"), "name: Must be text. Put it in quotes."
    if not isinstance(fields.get("shared", False), bool):
        return entry.line_of("shared"), f"{entry}: shared: Give true or false."
    if "state" in fields:
        advice = "Its runs write that. Set it in the console or by REST."
        return entry.line_of("state"), f"{entry}: state: {advice}"
    if isinstance(fields.get("webhook"), dict) and "secret" in fields["webhook"]:
        advice = "Leave the secret out. One is made, and shown once."
        return entry.line_of("webhook", "secret"), f"{entry}: {advice}"
    if entry.key in seen:
        return entry.line_of("name"), f"The {entry} is in the file twice."
    seen.add(entry.key)
    return None


def parse(text: str, most_characters: int = MAX_CHARACTERS) -> tuple[Any, Lines]:
    try:
        loader = Loader(text)
        if (root := loader.get_single_node()) is None:
            return None, {}
        lines: Lines = {(): root.start_mark.line + 1}
        _note_lines(root, (), lines, most_characters)
        return json.loads(json.dumps(loader.construct_document(root))), lines
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ManifestError((line, f"The character U+{error.character:04X} has no place in YAML.")) from None
    except yaml.MarkedYAMLError as error:
        raise ManifestError(_explained(error, text)) from None
    except RecursionError:
        raise ManifestError((1, "It is nested too deeply, or an alias holds itself.")) from None


def _explained(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    """Describe a YAML error. An unclosed quote is reported at the line where it opens."""
    if found := NO_BREAK_SPACE.search(text):
        return text.count("\n", 0, found.end()) + 1, "A no-break space stands where YAML needs a plain one."
    said = ", ".join(filter(None, [error.context, error.problem]))
    is_open = "end of stream" in said or "<stream end>" in said or "simple key" in said
    mark = (is_open and error.context_mark) or error.problem_mark
    hint = next((hint for sign, hint in HINTS.items() if sign in said), "")
    return mark.line + 1 if mark else 1, f"This is not YAML: {said}. {hint}".strip()


def _note_lines(node: yaml.Node, path: Path, lines: Lines, room: int) -> int:
    """Return how many characters there is room for after this node."""
    if (room := room - 1 - (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)) < 0:
        raise ManifestError((node.start_mark.line + 1, "With its aliases written out, the file is too long."))
    children = []
    if isinstance(node, yaml.SequenceNode):
        children = [(str(index), item, item) for index, item in enumerate(node.value)]
    elif isinstance(node, yaml.MappingNode):
        children = [(key.value, key, value) for key, value in node.value]
    for name, start, value in children:
        line = start.start_mark.line + 1
        if not isinstance(name, str):
            raise ManifestError((line, "Put text that begins with { or [ in quotes."))
        if (*path, name) in lines:
            raise ManifestError((line, f"{name} is given twice. The first is on line {lines[*path, name]}."))
        if len(lines) > MAX_VALUES:
            raise ManifestError(
                (line, f"With its aliases written out, the file has over {MAX_VALUES:,} values.")
            )
        lines[*path, name] = line
        room = _note_lines(value, (*path, name), lines, room - len(name))
    return room
