"""The pages that best match a query, each with the passage that does."""

import sqlite3
from contextlib import closing

from agents import fulltext
from agents.isolation.pdf.document import Document
from agents.isolation.pdf.overview import name_of
from agents.isolation.pdf.types import Page

MAX_HITS = 8
PASSAGE_LENGTH = 320
MAX_PASSAGES = 500


def search(document: Document, query: str) -> dict[int, str]:
    return {page.number: _hit(document, page, query) for page in document.pages(_best(document, query))}


def _best(document: Document, query: str) -> list[int]:
    """Return the best pages' numbers. OCR's text is added to a copy of the index, after the last page."""
    recognized = document.recognized()
    with document.index() as index, closing(sqlite3.connect(":memory:")) as copy:
        if recognized:
            index.backup(copy)
            fulltext.add(copy, ((document.count + page.number - 1, ("", page.text)) for page in recognized))
        found = fulltext.best(copy if recognized else index, query, MAX_HITS)
    return list(dict.fromkeys(position % document.count + 1 for position in found))


def _hit(document: Document, page: Page, query: str) -> str:
    before = [heading for heading in document.outline if heading.page <= page.number]
    section = f" ({max(reversed(before), key=lambda heading: heading.page).title})" if before else ""
    return f"{name_of(page)}{section}\n{_passage(' '.join(page.text.split()), query)}"


def _passage(text: str, query: str) -> str:
    starts = range(0, max(len(text) - PASSAGE_LENGTH // 2, 1), PASSAGE_LENGTH // 2)[:MAX_PASSAGES]
    passages = [_from(text, start) for start in starts]
    return passages[next(iter(fulltext.rank([("", each) for each in passages], query, 1)), 0)]


def _from(text: str, start: int) -> str:
    """Return the passage at `start`, widened to whole words if the script has spaces."""
    end = start + PASSAGE_LENGTH
    first = text.rfind(" ", max(start - 30, 0), start) + 1 or start
    last = max(text.find(" ", end, end + 30), end)
    return f"{'…' if first else ''}{text[first:last]}{'…' if last < len(text) else ''}"
