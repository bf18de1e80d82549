"""Writing rows to a file as they come, with numbers as numbers and text as text."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from agents.services.sql._program.database import Refused, Row
from jobs.text.cells import as_text_cell

SHEET_ROWS, CELL_LENGTH = 1_048_575, 32_767  # Excel's limits, below a header
EXACT = 10**15  # a spreadsheet keeps 15 digits
FIRST_YEAR = 1901  # spreadsheets disagree on earlier dates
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
    import xlsxwriter

    book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "remove_timezone": True})
    sheet, count, size = book.add_worksheet(), 0, 0
    bold = book.add_format({"bold": True})
    formats = {
        date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }

    def write_text(place: int, text: str, *style: Any) -> int:
        if len(text) > CELL_LENGTH:
            problem = f"Row {count:,} has {len(text):,} characters in {columns[place]}"
            raise Refused(f"{problem}, and a cell holds {CELL_LENGTH:,}. Save it as CSV.")
        if text.startswith("<r>"):  # XlsxWriter would take it for XML of its own, and not escape it
            sheet.write_rich_string(count, place, text[0], text[1], text[2:], *style)
        else:
            sheet.write_string(count, place, text, *style)
        return len(text)

    sheet.freeze_panes(1, 0)
    for place, name in enumerate(columns):
        sheet.set_column(place, place, min(max(len(name) + 2, 19), 60))  # a narrower one shows a time as ###
        write_text(place, name, bold)
    for row in rows:
        if (count := count + 1) > SHEET_ROWS:
            raise Refused(f"A sheet holds {SHEET_ROWS:,} rows, and the result has more. Save it as CSV.")
        for place, value in enumerate(row):
            if type(value) is bool:
                sheet.write_boolean(count, place, value)
            elif _is_number(value):
                sheet.write_number(count, place, value)
            elif type(value) in formats and value.year >= FIRST_YEAR:
                sheet.write_datetime(count, place, value, formats[type(value)])
            elif value is not None:
                size += write_text(place, str(plain(value)))
        if (size := size + 10 * len(row)) > PACKING * most_bytes:
            raise _too_large(count, most_bytes)
    book.close()
    return count


def _is_number(value: Any) -> bool:
    """A longer number, such as an id, would lose its last digits. A sheet has no NaN and no infinity."""
    if type(value) is float:
        return abs(value) < float("inf")
    return (type(value) is int or (type(value) is Decimal and value.is_finite())) and -EXACT < value < EXACT


def _too_large(count: int, most_bytes: int) -> Refused:
    limit = f"The file passes the limit of {most_bytes / 10**6:g} MB at row {count:,}"
    return Refused(f"{limit}, so nothing was saved. Select fewer rows or columns.")
