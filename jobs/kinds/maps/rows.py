"""The rows of a CSV or JSON Lines file, as people save them."""

import csv
import io
import json
from collections import Counter
from collections.abc import Generator, Iterator
from itertools import chain, islice, zip_longest
from pathlib import PurePath
from typing import Any, TextIO

from django.core.exceptions import ValidationError

from jobs.files.workspace import FileError, Workspace
from jobs.outcomes import Failed
from jobs.schemas import reason_of
from jobs.text.encodings import BYTE_ORDER_MARK, encoding_of, is_binary
from jobs.text.storable import require_storable

MAX_ROWS = 1_000_000
MAX_ROW_BYTES = 100_000  # what a command's variable can hold
JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", *JSON_LINES)
# The earlier wins a tie. The first is for a file of one column, whose cells may hold any of the others.
DELIMITERS = "\x1f\t;|,"
MAX_HEADING_LINES = ROWS_SAMPLED = 20

NO_TITLE = "Take away any title above them. For one column whose cells all hold commas, add a second."


class BadRow(Exception):
    pass


class Lines:
    """A file's lines, counted, so that an error can say where it is."""

    def __init__(self, file: TextIO) -> None:
        self.file, self.number = file, 0

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        if not (line := self.file.readline(MAX_ROW_BYTES + 1)):
            raise StopIteration
        self.number += 1
        if len(line) > MAX_ROW_BYTES:
            raise BadRow(f"A row may have {MAX_ROW_BYTES:,} bytes at most.")
        return line.removeprefix(BYTE_ORDER_MARK)


def rows_of(workspace: Workspace, path: str) -> Generator[str, None, None]:
    """Yield each row that is not empty, as JSON text. A fault fails the run, with its line."""
    try:
        with workspace.view(path) as content:
            if is_binary(content):
                raise Failed("input", f"{path} is not text. Save it as CSV.")
            text = io.TextIOWrapper(content.file, encoding_of(content), newline="")
            text.seek(0)
            if _has_too_many(path, Lines(text)):
                raise too_many(path)
            text.seek(0)
            lines = Lines(text)
            yield from checked(path, lines, _json_rows(lines) if _is_json(path) else _csv_rows(lines))
    except FileError as error:
        raise Failed("input", str(error)) from None
    except UnicodeError:
        raise Failed("input", f"{path} is not all in one encoding. Save it as UTF-8.") from None


def too_many(path: str) -> Failed:
    return Failed("input", f"{path}: A map may have {MAX_ROWS:,} rows at most. Split the file.")


def _is_json(path: str) -> bool:
    return PurePath(path).suffix.lower() in JSON_LINES


def _has_too_many(path: str, lines: Lines) -> bool:
    """Only count, which is many times quicker than checking. Any other fault is left to the checks."""
    try:
        rows = filter(str.strip, lines) if _is_json(path) else islice(_filled(_records(lines)), 1, None)
        return any(islice(rows, MAX_ROWS, None))
    except (BadRow, csv.Error):
        return False


def checked(path: str, lines: Lines, rows: Iterator[Any]) -> Iterator[str]:
    try:
        for row in rows:
            require_storable(row)
            if len((text := json.dumps(row, ensure_ascii=False)).encode()) > MAX_ROW_BYTES:
                raise BadRow(f"A row may have {MAX_ROW_BYTES:,} bytes at most.")
            yield text
    except (BadRow, ValidationError) as error:
        raise Failed("input", f"{path}, line {lines.number}: {reason_of(error)}") from None
    except csv.Error as error:
        problem = f"A quote is left open, or stands in the wrong place ({error})."
        raise Failed("input", f"{path}, line {lines.number} or above: {problem}") from None


def _json_rows(lines: Lines) -> Iterator[Any]:
    for line in filter(str.strip, lines):
        try:
            yield json.loads(line)
        except (ValueError, RecursionError):
            raise BadRow("Each line must be one whole JSON value.") from None


def _csv_rows(lines: Lines) -> Iterator[dict[str, str]]:
    is_tabbed = (reader := _records(lines)).dialect.delimiter == "\t"
    records = _filled(reader)
    if not (names := next(records, [])):
        raise BadRow("The file is empty.")
    for row in named_rows(names, records):
        if is_tabbed and any("\t" in cell and "\n" in cell for cell in row.values()):
            raise BadRow("A cell holds tabs and line breaks, so a stray quote has probably joined some rows.")
        yield row


def named_rows(headings: list[str], records: Iterator[list[Any]]) -> Iterator[dict[str, Any]]:
    names = [name.strip() for name in headings]
    is_remark = len(names) == 1 and names[0].startswith(("# ", "```"))
    if is_remark or any("://" in name for name in names):
        raise _no_headings(names[0])
    if not names[0]:  # as pandas and R write their row labels
        names[0] = "#"
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise BadRow(f"Two columns are named {twice!r}.")
    for cells in records:
        pairs = list(zip_longest(names, cells, fillvalue=""))
        if stray := next((str(cell) for name, cell in pairs if not name and str(cell).strip()), None):
            raise BadRow(
                f"The cell {stray[:40]!r} is under no heading. The first row must name every column, "
                "with no title above it."
            )
        yield {name: cell for name, cell in pairs if name}


def _filled(records: Iterator[list[str]]) -> Iterator[list[str]]:
    return (cells for cells in records if "".join(cells).strip())


def _no_headings(first: str) -> BadRow:
    problem = f"The first row must name the columns, and {first.strip()[:40]!r} does not seem to."
    return BadRow(f"{problem} {NO_TITLE}")


def _is_table(sample: list[str], delimiter: str) -> bool:
    """Under a title, a table would pass for one column. Its rows give it away, by their equal widths."""
    rows = list(_filled(csv.reader(sample, delimiter=delimiter, skipinitialspace=delimiter == ",")))
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    alike = max(widths.values(), default=0)
    is_like_prose = all(f"{delimiter} " in line for line in sample if delimiter in line)
    return alike == len(rows) > 2 if is_like_prose else alike >= max(2, len(rows) / 2)


def _records(lines: Lines) -> Any:
    """The delimiter is the one that Excel's `sep=` line names, or else the one that splits the first row."""
    first = next(filter(str.strip, lines), "")
    if len(hint := first.rstrip("\r\n").strip('"')) == 5 and hint.lower().startswith("sep="):
        return csv.reader(lines, delimiter=hint[-1], strict=True)
    for _ in range(MAX_HEADING_LINES):  # a quoted heading may be wrapped
        first += next(lines, "") if first.count('"') % 2 else ""
    heading = list(io.StringIO(first, newline=""))
    delimiter = max(DELIMITERS, key=lambda each: len(next(csv.reader(heading, delimiter=each), [])))
    sample = list(islice(lines, ROWS_SAMPLED)) if delimiter == DELIMITERS[0] else []
    if any(_is_table(sample, each) for each in DELIMITERS):
        raise _no_headings(first)
    return csv.reader(
        chain(heading, sample, lines), delimiter=delimiter, strict=True, skipinitialspace=delimiter == ","
    )
