"""Fixing a page's text by its geometry: columns that are painted a row at a time, and missing spaces.

Most files paint one column after the other, which is the order that PDFium keeps.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

LINE = re.compile(r"[^\r\n\ufffe]+\ufffe?")
WORD = re.compile(r"\S+")
SPACE = re.compile(r"(?<=\S) +(?=\S)")
LONG_WORD = re.compile(r"[^\s\ufffe]{3,}")
SAMPLE_EVERY = 4
GUTTER = 0.9  # in heights of a line
MIN_ROWS = 4
MIN_WIDTH = 16  # in characters
GAP = 0.17  # in heights of a line

Box = tuple[float, float, float, float]  # left, bottom, right, top
Boxes = Callable[[int], Box]  # of the character at an index


class Cell(NamedTuple):
    left: float
    right: float
    text: str


Row = list[Cell]


def untangled(text: str, box: Boxes) -> str | None:
    """Return the text in column order, or None if it already is. Boxes are slow, so lines are sampled."""
    lines = list(LINE.finditer(text))
    sample = [line for line in lines if len(line[0]) > 2 * MIN_WIDTH][1::SAMPLE_EVERY]
    if not any(_has_gutter(line, box) for line in sample):
        return None
    rows = [_cells(line, box) for line in lines]
    ordered = list(_in_reading_order(rows))
    return "\n".join(ordered) if len(ordered) > len(rows) else None


def _cells(line: re.Match[str], box: Boxes) -> Row:
    cells: Row = []
    for word in WORD.finditer(line.string, *line.span()):
        left, bottom, _, top = box(word.start())
        right = box(word.end() - 1)[2]
        if cells and left - cells[-1].right < GUTTER * (top - bottom):
            cells[-1] = Cell(cells[-1].left, right, f"{cells[-1].text} {word[0]}")
        else:
            cells.append(Cell(left, right, word[0]))
    return cells


def _has_gutter(line: re.Match[str], box: Boxes) -> bool:
    for space in SPACE.finditer(line.string, line.start() + MIN_WIDTH, line.end() - MIN_WIDTH):
        left, bottom, _, top = box(space.end())
        if left - box(space.start() - 1)[2] >= GUTTER * (top - bottom):
            return True
    return False


def _in_reading_order(rows: list[Row]) -> Iterator[str]:
    start = 0
    while start < len(rows):
        block = _block_at(rows, start)
        columns = _columns(block) if len(block) >= MIN_ROWS else []
        if columns and all(columns) and _are_prose(columns):
            yield from (cell.text for column in columns for cell in column)
        else:
            yield from (" ".join(cell.text for cell in row) for row in block)
        start += len(block)


def _block_at(rows: list[Row], start: int) -> list[Row]:
    """The rows from this one on that leave its gutters free."""
    gutters, end = _gutters(rows[start]), start + 1
    while gutters and end < len(rows):
        if any(cell.left < gutter < cell.right for cell in rows[end] for gutter in gutters):
            break
        end += 1
    return rows[start:end]


def _gutters(row: Row) -> list[float]:
    return [max(cell.left - 4, (last.right + cell.left) / 2) for last, cell in pairwise(row)]


def _columns(block: list[Row]) -> list[list[Cell]]:
    gutters = _gutters(block[0])
    columns: list[list[Cell]] = [[] for _ in block[0]]
    for row in block:
        for cell in row:
            columns[sum(cell.left > gutter for gutter in gutters)].append(cell)
    return columns


def _are_prose(columns: list[list[Cell]]) -> bool:
    """Whether these are columns of prose and not a table: alike in width, with sentences that run on."""
    widths = [median(cell.right - cell.left for cell in column) for column in columns]
    return min(widths) > 0.75 * max(widths) and all(map(_runs_on, columns))


def _runs_on(column: list[Cell]) -> bool:
    carried_on = sum(
        cell.text[0].isalpha() and not cell.text[0].isupper() and cell.text.count(" ") > 1 for cell in column
    )
    return len(column) >= MIN_ROWS and carried_on >= len(column) / 2


def respaced(text: str, box: Boxes, whole: set[str]) -> str:
    """Put spaces into words that have visible gaps. `whole` caches the words found to have none."""

    def mend(word: re.Match[str]) -> str:
        if word[0] in whole:
            return word[0]
        boxes = [box(index) for index in range(*word.span())]
        gaps = [after[0] - right > GAP * (top - bottom) for (_, bottom, right, top), after in pairwise(boxes)]
        if all(gaps) or not any(gaps):  # all, in a heading that is spread out
            whole.add(word[0])
            return word[0]
        return "".join(letter + " " * gap for letter, gap in zip(word[0], [*gaps, False], strict=True))

    return LONG_WORD.sub(mend, text)
