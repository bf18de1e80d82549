"""Writing rows to a file as they come, with numbers as numbers and text as text."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from agents.services.sql._program.database import Refused, Row
from jobs.text.cells import as_text_cell
from jobs.text.sheets import CELL_LENGTH, SHEET_ROWS, is_native, write_sheet

PACKING = 10  # a workbook is given up on once its text is this many times the limit on its file


def plain(value: Any) -> Any:
    """Return a value that JSON holds without loss. Exact decimals, dates and bytes become text."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def write_csv(columns: Sequence[str], rows: Iterable[Row], file: BinaryIO, most_bytes: int) -> int:
    text, count, size = io.TextIOWrapper(file, "utf-8", newline=""), 0, 0
    writer = csv.writer(text)
    writer.writerow(map(as_text_cell, columns))
    for row in rows:
        count += 1
        size += writer.writerow([as_text_cell(each) if type(each) is str else plain(each) for each in row])
        if size > most_bytes:
            raise _too_large(count, most_bytes)
    text.detach()
    return count


def write_xlsx(
    columns: Sequence[str], rows: Iterable[Row], file: BinaryIO, most_bytes: int, folder: Path
) -> int:
    count = size = 0

    def cells(row: Sequence[Any]) -> list[Any]:
        found = [each if is_native(each) else str(plain(each)) for each in row]
        for name, cell in zip(columns, found, strict=True):
            if isinstance(cell, str) and len(cell) > CELL_LENGTH:
                problem = f"Row {count:,} has {len(cell):,} characters in {name}"
                raise Refused(f"{problem}, and a cell holds {CELL_LENGTH:,}. Save it as CSV.")
        return found

    def within_limits() -> Iterator[list[Any]]:
        nonlocal count, size
        for row in rows:
            if (count := count + 1) > SHEET_ROWS:
                raise Refused(f"A sheet holds {SHEET_ROWS:,} rows, and the result has more. Save it as CSV.")
            found = cells(row)
            size += sum(10 + (len(each) if isinstance(each, str) else 0) for each in found)
            if size > PACKING * most_bytes:
                raise _too_large(count, most_bytes)
            yield found

    write_sheet(cells(columns), within_limits(), file, folder)
    return count


def _too_large(count: int, most_bytes: int) -> Refused:
    limit = f"The file passes the limit of {most_bytes / 10**6:g} MB at row {count:,}"
    return Refused(f"{limit}, so nothing was saved. Select fewer rows or columns.")
