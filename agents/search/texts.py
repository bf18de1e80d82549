"""The text of any file that Nightcrew reads. `read_file` and the index both get it here."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from agents.isolation.mail.messages import is_mail, text_of_mail
from agents.isolation.office import is_office
from agents.isolation.pdf import ocr
from agents.isolation.pdf.document import Document
from agents.isolation.pdf.overview import ranges
from agents.isolation.pdf.types import Page
from agents.isolation.readers import Unreadable, text_of_office
from agents.isolation.scratch import Scratch
from jobs.text.encodings import Content
from jobs.text.storable import storable
from jobs.threads import uncancelled

MAX_PDF_LENGTH = 20_000_000  # characters
PAGE_HEADING = re.compile(r"^\[Page (\d{1,6})\]$", re.MULTILINE)

# It takes a file's bytes, and gives Markdown or raises Unreadable.
Converter = Callable[[bytes], Awaitable[str]]


def converter_for(path: str, content: Content) -> Converter | None:
    """Return what makes text of a document. Plain text, PDFs and images have none."""
    if is_mail(path):
        return text_of_mail
    return text_of_office if is_office(content[:4]) else None


async def pages_of_pdf(content: bytes, scratch: Scratch, *, in_bulk: bool = False) -> tuple[list[Page], str]:
    """Return its pages, and why some are unread. `in_bulk` reads scans however many, and keeps nothing."""
    async with scratch.draft() as draft:
        await uncancelled(draft.write, content)
        document = await Document.take_in(scratch, draft)
    try:
        trouble = await ocr.recognize(document, document.scans, document.count if in_bulk else 0)
        pages = await asyncio.to_thread(document.pages, range(1, document.count + 1))
    finally:
        if in_bulk:  # or thousands of them would fill the scratch folder
            await uncancelled(document.discard)
    unread = [page.number for page in pages if page.kind in ("scan", "damaged")]
    return pages, f"Page {ranges(unread)} could not be read. {trouble}".strip() if unread else ""


async def text_of_pdf(content: bytes, scratch: Scratch) -> str:
    """Each page is under a heading with its number."""
    pages, problem = await pages_of_pdf(content, scratch)
    if sum(len(page.text) for page in pages) > MAX_PDF_LENGTH:
        raise Unreadable(f"has more than {MAX_PDF_LENGTH:,} characters")
    scans = [page.number for page in pages if page.kind == "ocr"]
    remarks = [problem, scans and f"Page {ranges(scans)} is a scan, read by OCR, which may have misread it."]
    parts = [
        *(f"[{each}]" for each in remarks if each),
        *(f"[Page {page.number}]\n{page.text}" for page in pages),
    ]
    return await asyncio.to_thread(storable, "\n\n".join(parts))


def pages_between(text: str, start: int, end: int) -> list[int]:
    """The pages that a part of what `text_of_pdf` gave is on."""
    headings = {each.start(): int(each[1]) for each in PAGE_HEADING.finditer(text)}
    first = max((at for at in headings if at <= start), default=0)
    return [number for at, number in headings.items() if first <= at < end and start < len(text)]
