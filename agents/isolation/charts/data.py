"""The columns of a CSV file, or of a workbook's first visible sheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from agents.isolation.office import is_office
from agents.isolation.refusal import refuse
from agents.isolation.workbooks import sheets_of
from jobs.text.encodings import decode, is_binary

MAX_ROWS = 100_000
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


class Sheet:
    def __init__(self, content: bytes) -> None:
        self.has_decimal_commas = False
        found = next(sheets_of(content)).iter_rows() if is_office(content) else self._of_csv(content)
        rows = list(islice((row for row in found if any(each != "" for each in row)), MAX_ROWS + 2))
        if len(rows) < 2:
            refuse("has no rows below its header")
        if len(rows) > MAX_ROWS + 1:
            refuse(f"has more than {MAX_ROWS:,} rows. Aggregate them first")
        self.names, self.rows = [label_of(each) for each in rows[0]], rows[1:]

    def column(self, name: str) -> list[Any]:
        if name not in self.names:
            refuse(f"has no column {name!r}. It has: {', '.join(self.names)[:1000]}")
        place = self.names.index(name)
        return [row[place] if place < len(row) else "" for row in self.rows]

    def numbers(self, name: str) -> list[float]:
        """An empty cell is NaN, which leaves a gap."""
        numbers = [self.number(each) for each in self.column(name)]
        for row, (cell, number) in enumerate(zip(self.column(name), numbers, strict=True), 2):
            if number is None:
                refuse(f"has {str(cell)[:50]!r} in row {row} of {name}, which is not a number")
        if all(math.isnan(each or 0) for each in numbers):
            refuse(f"has no number in {name}")
        return [each for each in numbers if each is not None]

    def number(self, cell: Any) -> float | None:
        if not (text := str(cell).strip()):
            return math.nan
        if self.has_decimal_commas:
            text = text.replace(",", ".")
        try:
            number = float(text.replace(",", "") if GROUPED.fullmatch(text) else text)
        except ValueError:
            return None
        return None if math.isinf(number) else number

    def _of_csv(self, content: bytes) -> Iterable[Sequence[Any]]:
        if is_binary(content):
            refuse("is not a CSV file or a workbook")
        text = decode(content)
        header = re.sub('"[^"]*"', "", text[:100_000].lstrip().partition("\n")[0])
        delimiter = max(",;\t", key=header.count)
        self.has_decimal_commas = delimiter == ";"  # which is why a spreadsheet chooses that
        csv.field_size_limit(max(len(text), csv.field_size_limit()))
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)


def moment_of(cell: Any) -> datetime | None:
    """A time is drawn as it is written, whatever its zone. A month is its first day."""
    if isinstance(cell, date):
        return cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if not re.match(r"\d{4}-\d\d", text := str(cell).strip()):
        return None
    try:
        return datetime.fromisoformat(f"{text}-01" if len(text) == 7 else text).replace(tzinfo=None)
    except ValueError:
        return None


def label_of(cell: Any) -> str:
    """A workbook gives 2026 as 2026.0, and a CSV file has an apostrophe before what looks like a formula."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return " ".join(re.sub(r"^'(?=[-=+@])| 00:00:00([-+][\d:]+)?$", "", text).split())
