"""What a model is told of a document before it reads any of it."""

import re
from collections.abc import Iterable
from itertools import groupby

from agents.isolation.pdf.document import Document
from agents.isolation.pdf.types import Heading, Page

OUTLINE_LENGTH = 6_000
MAX_RANGES = 20


def overview(document: Document, length: int = OUTLINE_LENGTH) -> str:
    parts = {
        "Title": document.title,
        "Pages": str(document.count),
        "Printed page labels": _labels(document.labels),
        "Pages with no sound text of their own, for OCR": ranges(document.scans),
        "Damaged pages": ranges(document.damaged),
        "Outline": _outline(document.outline, length) or "none",
    }
    return "\n".join(f"{name}: {value}" for name, value in parts.items() if value)


def name_of(page: Page) -> str:
    label = f", printed as {page.label}" if page.label not in ("", str(page.number)) else ""
    return f"Page {page.number}{label}{', read by OCR' if page.kind == 'ocr' else ''}"


def ranges(numbers: Iterable[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0])]
    return _some([_span(run[0], run[-1]) for run in runs])


def _span(first: object, last: object) -> str:
    return str(first) if first == last else f"{first} to {last}"


def _some(items: list[str]) -> str:
    return ", ".join(items[:MAX_RANGES]) + (" and more" if len(items) > MAX_RANGES else "")


def _labels(labels: list[str]) -> str:
    differing = [(number, label) for number, label in enumerate(labels, 1) if label not in ("", str(number))]
    runs = [list(run) for _, run in groupby(differing, _numbering)]
    return _some([f"{_span(run[0][1], run[-1][1])} (page {_span(run[0][0], run[-1][0])})" for run in runs])


def _numbering(page: tuple[int, str]) -> object:
    """Return a key that is equal for pages numbered in one series."""
    number, label = page
    if counted := re.fullmatch(r"(.*?)(\d+)", label):
        return counted[1], number - int(counted[2])
    return "letters" if len(label) < 3 or re.fullmatch("[ivxlcdm]+", label.lower()) else label


def _outline(headings: list[Heading], length: int) -> str:
    """Render as many levels of the outline as fit, so that it covers the whole document."""
    for depth in sorted({heading.level for heading in headings}, reverse=True):
        shown = [heading for heading in headings if heading.level <= depth]
        text = "".join(f"\n{'  ' * each.level}{each.title} (page {each.page})" for each in shown)
        if len(text) <= length:
            return text + ("\n[Deeper levels are left out.]" if len(shown) < len(headings) else "")
    return text[:length].rpartition("\n")[0] + "\n[The rest is left out.]" if headings else ""
