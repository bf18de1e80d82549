"""As many of the pages that were asked for as fit in a tool's result."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from agents.catalog import ToolError
from agents.isolation.pdf.document import Document
from agents.isolation.pdf.ocr import AFTER_FAILURE, recognize
from agents.isolation.pdf.overview import name_of, ranges
from agents.isolation.pdf.types import Page

MAX_PAGES = 50
HEADING_LENGTH = 120
USUAL_SCAN_LENGTH = 2_500
NO_TEXT = {
    "text": "[It is blank.]",
    "scan": "[It has no text of its own, and OCR has not read it.]",
    "ocr": "[OCR could read nothing on it. It may be a picture, or in another language.]",
    "damaged": "[It is damaged, and cannot be read.]",
}


@dataclass
class Excerpt:
    text: str = ""
    shown: list[int] = field(default_factory=list)
    read: list[int] = field(default_factory=list)  # those of them whose content was there to show
    offset: int = 0  # where to go on, if its one page did not fit
    remark: str = ""


async def excerpt(document: Document, numbers: Sequence[int], offset: int, room: int) -> Excerpt:
    require_pages(document, numbers)
    planned = [
        page.number for page in _fitting(await asyncio.to_thread(document.pages, numbers[:MAX_PAGES]), room)
    ]
    trouble = await recognize(document, planned)
    first, *rest = await asyncio.to_thread(document.pages, planned)
    if offset and offset >= len(first.text):
        raise ToolError(f"Page {first.number} has only {len(first.text):,} characters.")
    end = offset + room - HEADING_LENGTH
    pages = _fitting([first._replace(text=first.text[offset:end]), *rest], room)
    unread = [page.number for page in pages if page.kind == "scan"]
    return Excerpt(
        text="\n\n".join(f"--- {name_of(page)} ---\n{page.text or NO_TEXT[page.kind]}" for page in pages),
        shown=[page.number for page in pages],
        read=[page.number for page in pages if page.text or page.kind == "text"],
        offset=end if end < len(first.text) else 0,
        remark=await asyncio.to_thread(_why_unread, document, unread, trouble) if unread else "",
    )


def _why_unread(document: Document, numbers: list[int], trouble: str) -> str:
    if not trouble and (failed := sorted(set(numbers) & set(document.failed()))):
        return f"OCR failed on page {ranges(failed)}. {AFTER_FAILURE}"
    return f"OCR has not read page {ranges(numbers)}. {trouble}"


def require_pages(document: Document, numbers: Sequence[int]) -> None:
    for number in numbers:
        if not 1 <= number <= document.count:
            raise ToolError(f"There is no page {number}: the pages are 1 to {document.count}.")


def _fitting(pages: list[Page], room: int) -> list[Page]:
    for count, page in enumerate(pages):
        room -= HEADING_LENGTH + (USUAL_SCAN_LENGTH if page.kind == "scan" else len(page.text))
        if room < 0:
            return pages[: count or 1]
    return pages
