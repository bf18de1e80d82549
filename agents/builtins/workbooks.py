"""Lets a map read a workbook, in a reader."""

from typing import BinaryIO

from agents.isolation.readers import Unreadable, run_reader
from jobs.kinds.maps.workbooks import reads_workbooks
from jobs.outcomes import Failed

SECONDS = 120


@reads_workbooks
async def read_sheet(path: str, file: BinaryIO, sheet: str, into: BinaryIO) -> None:
    try:
        await run_reader("agents.isolation.workbooks", sheet, given=file, seconds=SECONDS, into=into)
    except Unreadable as reason:
        raise Failed("input", f"{path} {reason}.") from None
