"""Lays out a preview: a diff by file, and a request by line. Nothing is left out."""

import re
from dataclasses import dataclass, field
from itertools import groupby

HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
TONES = {"+": "added", "-": "removed"}
LINES_OPEN = 300  # of a diff. The files that do not fit in them are folded


@dataclass
class FileDiff:
    name: str = ""
    lines: list[tuple[str, str]] = field(default_factory=list)  # each with its tone
    is_open: bool = True

    @property
    def passages(self) -> list[tuple[str, str]]:
        """Neighbouring lines of one tone go together, which keeps the page small."""
        runs = groupby(self.lines, key=lambda line: line[0])
        return [(tone, "".join(f"{text}\n" for _, text in lines)) for tone, lines in runs]

    @property
    def added(self) -> int:
        return sum(tone == "added" for tone, _ in self.lines)

    @property
    def removed(self) -> int:
        return sum(tone == "removed" for tone, _ in self.lines)


def with_line_breaks(request: str) -> str:
    """Break a JSON string's lines where its reader will see them broken. A mark shows where that is."""
    return re.sub(r"\\.", lambda escape: "↵\n" if escape[0] == r"\n" else escape[0], request)


def files_in(diff: str) -> list[FileDiff]:
    files, room = _split(diff), LINES_OPEN
    for file in files:
        file.is_open = len(file.lines) <= room or not file.name
        room -= len(file.lines) * file.is_open
    return files


def _split(diff: str) -> list[FileDiff]:
    """A hunk's lines are counted, so that one that looks like a file's heading is not taken for it."""
    files, old, new, has_heading = [FileDiff()], 0, 0, True
    for line in diff.removesuffix("\n").split("\n"):
        if (old > 0 or new > 0) and line[:1] in "+- \\":
            old, new = old - (line[:1] in "- "), new - (line[:1] in "+ ")
            files[-1].lines.append((TONES.get(line[:1], ""), line))
            continue
        if line.startswith("diff ") or (line.startswith("--- ") and has_heading):
            files.append(FileDiff(line.rpartition(" b/")[2]))
            has_heading = False
        is_heading = line.startswith(("--- ", "+++ "))
        if is_heading and (path := line[4:].partition("\t")[0]) != "/dev/null":
            files[-1].name = re.sub("^[ab]/", "", path)
        has_heading |= is_heading
        old, new = (int(each or 1) for each in hunk.groups()) if (hunk := HUNK.match(line)) else (0, 0)
        is_about = is_heading or hunk or line.startswith(("diff ", "index "))
        files[-1].lines.append(("quiet" if is_about else TONES.get(line[:1], ""), line))
    return [file for file in files if file.lines]
