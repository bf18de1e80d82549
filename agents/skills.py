"""Skills as people publish them: a SKILL.md, with YAML front matter, and perhaps a folder of other files."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from django.core.exceptions import ValidationError
from yaml.reader import ReaderError

from jobs.text.encodings import decode, with_plain_lines
from jobs.text.storable import require_storable

PARTS = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
BARE_VALUE = re.compile(r"^(description):[ \t]+(?![\"'>|])(.*\S)[ \t]*$", re.MULTILINE)
NO_BREAK_SPACE = re.compile(r"^[ -]*(?:[\w-]+:)?\xa0", re.MULTILINE)  # as in text pasted from a page
LITTER = re.compile(
    r"(?:^|/)(?:(?:__MACOSX|\.git|\.venv|__pycache__)/|\.DS_Store$|\.env(?!\.example)(?:\.[^/]*)?$)"
)
MAX_FILES, MAX_BYTES, MAX_TEXT_BYTES = 1_000, 20_000_000, 1_000_000

Files = dict[str, bytes]  # by path


class Loader(yaml.BaseLoader):
    """Every value is text, so that a skill may be named `no`. An alias could make a small file huge."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValidationError("The front matter may not use YAML aliases.")
        return super().compose_node(parent, index)


def read_skill(content: bytes) -> dict[str, Any]:
    """The fields of a Skill."""
    if len(content) > MAX_TEXT_BYTES:
        raise ValidationError(f"A SKILL.md may have {MAX_TEXT_BYTES:,} bytes at most.")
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


def read_upload(content: bytes) -> tuple[dict[str, Any], Files | None]:
    """Read a SKILL.md, or a zip of a skill's folder. Return the Skill's fields, and the zip's other files."""
    if not content.startswith(b"PK"):
        return read_skill(content), None
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
            return _read_files(
                {each.filename: (each.file_size, partial(unpacked, archive, each)) for each in members}
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise ValidationError(f"The zip cannot be read. It may be damaged, or locked: {error}") from None


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member may lie about its size. Python bounds what it unpacks only for deflate, and a sized read."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValidationError("The zip uses bzip2, LZMA or the like. Make it with the usual compression.")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def read_folder(folder: Path) -> tuple[dict[str, Any], Files]:
    """Links are left out, since one may lead to a private file."""
    found = [each for each in folder.rglob("*") if each.is_file() and not each.is_symlink()]
    return _read_files(
        {str(each.relative_to(folder)): (each.stat().st_size, each.read_bytes) for each in found}
    )


def _read_files(listed: Mapping[str, tuple[int, Callable[[], bytes]]]) -> tuple[dict[str, Any], Files]:
    named = {unicodedata.normalize("NFC", name.replace("\\", "/")): each for name, each in listed.items()}
    found = {PurePosixPath(name): each for name, each in named.items() if not LITTER.search(name)}
    if len(found) > MAX_FILES or sum(size for size, _ in found.values()) > MAX_BYTES:
        raise ValidationError(
            f"A skill may have {MAX_FILES:,} files, of {MAX_BYTES // 10**6} MB in all, unpacked."
        )
    for path in found:
        is_odd = (
            path.is_absolute()
            or ".." in path.parts
            or not str(path).isprintable()
            or len(str(path).encode()) > 255
        )
        if is_odd or any(each in found for each in path.parents):
            raise ValidationError(f"{str(path)[:300]!r} is not a plain path within the skill's folder.")
    tops = sorted(
        (each for each in found if each.name.lower() == "skill.md"), key=lambda each: len(each.parts)
    )
    if not tops or not all(each.is_relative_to(tops[0].parent) for each in tops):
        raise ValidationError(f"Give the folder of one skill. This has {len(tops)} files named SKILL.md.")
    folder = tops[0].parent
    files = {
        str(path.relative_to(folder)): read()
        for path, (_, read) in found.items()
        if path.is_relative_to(folder)
    }
    return read_skill(files.pop(tops[0].name)), files
