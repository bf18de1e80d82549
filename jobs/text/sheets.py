"""Writing a workbook of one sheet, a row at a time, with numbers as numbers and text as text."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

SHEET_ROWS, CELL_LENGTH = 1_048_575, 32_767  # Excel's limits, below a header
EXACT = 10**15  # a spreadsheet keeps 15 digits
FIRST_YEAR = 1901  # spreadsheets disagree on earlier dates


def write_sheet(columns: Sequence[str], rows: Iterable[Sequence[Any]], file: IO[bytes], folder: Path) -> None:
    """A cell is a text within the limit, or a value that `is_native`. Temporary files go in the folder."""
    import xlsxwriter

    book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "remove_timezone": True})
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    formats = {
        date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }

    def write_text(number: int, place: int, text: str, *style: Any) -> None:
        if text.startswith("<r>"):  # XlsxWriter would take it for XML of its own, and not escape it
            sheet.write_rich_string(number, place, text[0], text[1], text[2:], *style)
        else:
            sheet.write_string(number, place, text, *style)

    sheet.freeze_panes(1, 0)
    for place, name in enumerate(columns):
        sheet.set_column(place, place, min(max(len(name) + 2, 19), 60))  # a narrower one shows a time as ###
        write_text(0, place, name, bold)
    for number, row in enumerate(rows, 1):
        for place, value in enumerate(row):
            if isinstance(value, str):
                write_text(number, place, value)
            elif value is not None:
                sheet.write(number, place, value, formats.get(type(value)))
    book.close()


def is_native(value: Any) -> bool:
    """Whether a sheet holds it as it is. A long id would lose digits, and there is no NaN or infinity."""
    if type(value) is float:
        return abs(value) < float("inf")
    if type(value) is int or (type(value) is Decimal and value.is_finite()):
        return -EXACT < value < EXACT
    return (
        value is None or type(value) is bool or (type(value) in (date, datetime) and value.year >= FIRST_YEAR)
    )
