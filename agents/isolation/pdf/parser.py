"""A reader's program. Of the PDF on standard input it makes an `index`, or a page's `picture` or `scan`."""

import json
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import pypdfium2 as pdfium

from agents import fulltext
from agents.isolation.pdf import glyphs
from agents.isolation.pdf.pages import read_pages
from agents.isolation.pdf.types import Heading, Page
from agents.isolation.refusal import refuse

MAX_PAGES = 10_000
MAX_HEADINGS = 5_000
PAGES_AN_OPENING = 250  # PDFium keeps all that it has parsed until the file is closed
PICTURE_PIXELS, SCAN_PIXELS, SCAN_DPI = 1568, 5000, 300
LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def main(wanted: str, number: str = "") -> None:
    if wanted == "index":
        sys.stdout.buffer.write(_index())
        return
    with _open() as pdf:
        page = pdf[int(number) - 1]
        if wanted == "picture":
            picture = page.render(scale=PICTURE_PIXELS / max(page.get_size()))
            picture.to_pil().save(sys.stdout.buffer, "JPEG", quality=85)
        else:
            scan = page.render(scale=min(SCAN_DPI / 72, SCAN_PIXELS / max(page.get_size())), grayscale=True)
            scan.to_pil().convert("L").save(sys.stdout.buffer, "PPM")


def _open() -> pdfium.PdfDocument:
    try:
        pdf = pdfium.PdfDocument(sys.stdin.buffer)
    except pdfium.PdfiumError as error:
        refuse("is locked with a password" if error.err_code in LOCKED else "is damaged")
    if len(pdf) > MAX_PAGES:
        refuse(f"has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}")
    pdf.init_forms()
    return pdf


def _index() -> bytes:
    with _open() as pdf:
        count, outline = len(pdf), list(_outline(pdf))
        title = glyphs.as_line(pdf.get_metadata_value("Title"))
    pages = list(_pages(count))
    if all(page.kind == "damaged" for page in pages):
        refuse("is damaged")
    compounds = {pair for page in pages for pair in glyphs.compounds_in(page.text)}
    pages = [page._replace(text=glyphs.rejoined(page.text, compounds)) for page in pages]
    return _database(title, outline, pages)


def _database(title: str, outline: list[Heading], pages: list[Page]) -> bytes:
    headings = defaultdict(list)
    for heading in outline:
        headings[heading.page].append(heading.title)
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE TABLE about AS SELECT ? AS title, ? AS outline", (title, json.dumps(outline)))
        index.execute("CREATE TABLE pages (number INTEGER PRIMARY KEY, label, kind, text)")
        index.executemany("INSERT INTO pages VALUES (?, ?, ?, ?)", pages)
        fulltext.fill(index, (("\n".join(headings[page.number]), page.text) for page in pages))
        index.commit()
        return index.serialize()


def _outline(pdf: pdfium.PdfDocument) -> Iterator[Heading]:
    for mark in islice(pdf.get_toc(), MAX_HEADINGS):
        place = mark.get_dest()
        if place and (index := place.get_index()) is not None:
            yield Heading(mark.level, glyphs.as_line(mark.get_title()), index + 1)


def _pages(count: int) -> Iterator[Page]:
    for start in range(0, count, PAGES_AN_OPENING):
        with _open() as pdf:
            yield from read_pages(pdf, range(start, min(count, start + PAGES_AN_OPENING)))
