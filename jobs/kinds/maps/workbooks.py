"""A workbook as a map's rows. It is parsed in a reader, which a higher layer provides."""

import json
from collections.abc import Awaitable, Callable, Generator, Iterator
from itertools import islice
from pathlib import PurePath
from typing import Any, BinaryIO

from jobs.kinds.maps.rows import MAX_ROWS, ROWS_SAMPLED, BadRow, Lines, checked, named_rows, too_many
from jobs.outcomes import Failed

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_TITLE_ROWS = 5

Reader = Callable[[str, BinaryIO, str, BinaryIO], Awaitable[None]]
_readers: list[Reader] = []


def reads_workbooks(reader: Reader) -> Reader:
    """Register what takes a path, its file and a sheet's name, and fills a file with lines of JSON.

    The first line lists remarks, and each of the others a row's cells.
    """
    _readers.append(reader)
    return reader


def is_workbook(path: str | None) -> bool:
    return PurePath(path or "").suffix.lower() in SUFFIXES


async def read_sheet(path: str, file: BinaryIO, sheet: str, into: BinaryIO) -> None:
    if not _readers:
        raise Failed("not_configured", "Reading a workbook needs the app `agents`. Save it as CSV.")
    await _readers[-1](path, file, sheet, into)


def rows_of_sheet(path: str, lines: Lines, remarks: list[str]) -> Generator[str, None, None]:
    """Yield each row that is not empty, as JSON text, and add to the remarks."""

    def rows() -> Iterator[dict[str, Any]]:
        start = lines.file.tell()
        if not (top := list(islice(_filled(lines), MAX_TITLE_ROWS + ROWS_SAMPLED))):
            raise BadRow("The sheet is empty.")
        if titles := _count_titles(top):
            remarks.append(f"{str(top[0][_places(top[0])[0]])[:40]!r} was taken for a title above the table.")
        lines.file.seek(start)
        lines.number = 0
        records = islice(_filled(lines), titles, None)
        yield from named_rows(list(map(str, next(records))), records)

    for count, row in enumerate(checked(path, lines, rows()), 1):
        if count > MAX_ROWS:
            raise too_many(path)
        yield row


def _filled(lines: Lines) -> Iterator[list[Any]]:
    return filter(_places, map(json.loads, lines))


def _count_titles(top: list[list[Any]]) -> int:
    """A title is a lone cell above a row of headings, below which most rows have several cells."""
    for count, row in enumerate(top[: MAX_TITLE_ROWS + 1]):
        if len(places := _places(row)) > 1:
            is_header = all(isinstance(each, str) for each in row) and _places(top[0])[0] <= places[0]
            below = [len(_places(each)) > 1 for each in top[count + 1 :]]
            return count if is_header and sum(below) > len(below) / 2 else 0
    return 0


def _places(row: list[Any]) -> list[int]:
    return [place for place, cell in enumerate(row) if str(cell).strip()]
