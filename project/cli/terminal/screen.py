"""Writing to a terminal. Text from users, models and the web passes through here, and stays text."""

import json
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.core.management.base import OutputWrapper
from django.utils.text import Truncator

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# What moves the cursor, begins an escape sequence, turns a line round, or cannot be encoded.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Colours and carriage returns, which fill ordinary output, are dropped. The rest is spelled out."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], COLOUR.sub("", text).replace("\r", ""))


def one_line(text: object, length: int = 100) -> str:
    return Truncator(" ".join(printable(str(text)).split())).chars(length)


def moment(time: str | None) -> str:
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M:%S}" if time else ""


class Screen:
    """What was asked for goes to standard output, and remarks to standard error."""

    def __init__(self, out: OutputWrapper, err: OutputWrapper) -> None:
        self.out, self.err = out, err
        self.mid_line = False

    def stream(self, text: str) -> None:
        if text := printable(text):
            self.out.write(text, ending="")
            self.out.flush()
            self.mid_line = not text.endswith("\n")

    def end_line(self) -> None:
        if self.mid_line:
            self.stream("\n")

    def say(self, text: str) -> None:
        self.end_line()
        self.stream(text.removesuffix("\n") + "\n")

    def remark(self, text: str, ending: str = "\n") -> None:
        if self.out.isatty():
            self.end_line()
        self.err.write(printable(text), style_func=str, ending=ending)
        self.err.flush()

    def json(self, value: Any, indent: int | None = 2) -> None:
        self.say(json.dumps(value, indent=indent))

    def table(self, rows: Sequence[Sequence[object]]) -> None:
        lines = [[one_line(cell or "") for cell in row] for row in rows]
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        for cells in lines:
            padded = (cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True))
            self.say("  ".join(padded).rstrip())


def _width(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(each) in "WF") for each in text if not unicodedata.combining(each)
    )
