"""Reading scanned pages with tesseract, when they are first needed."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from agents.isolation.pdf import glyphs
from agents.isolation.pdf.document import Document
from agents.isolation.readers import Unreadable, run_limited
from jobs.conf import conf
from jobs.worker.capacity import place_among

PAGES_A_RUN = 200
SECONDS = 60
MAX_LANGUAGES = 4  # each one slows it down
CONFIDENT = 70
WITH_LAYOUT, AS_ONE_BLOCK = "1", "6"
AFTER_FAILURE = "It crashed or ran out of time. read_pages tries again, and view_page shows the page."


class Reading(NamedTuple):
    text: str
    sure: int  # the characters in the words that tesseract is confident of


class NoOcr(Exception):
    pass


async def recognize(document: Document, numbers: Sequence[int], most: int = 0) -> str:
    """Read the scans among these pages. Return why, if some are left unread. `most` lifts the limit."""
    if not set(numbers) & set(document.scans):
        return ""
    async with document.scratch.lock("ocr"):
        due = sorted(set(numbers) & set(await asyncio.to_thread(document.unrecognized)))
        left = (most or PAGES_A_RUN) - await asyncio.to_thread(_pages_tried, document.scratch.root)
        try:
            command = await ocr_command()
        except NoOcr as reason:
            return str(reason)
        async with asyncio.TaskGroup() as group:
            for number in due[: max(left, 0)]:
                group.create_task(_recognize(document, number, command))
    return f"A run reads at most {PAGES_A_RUN} pages by OCR." if len(due) > left else ""


async def text_in(picture: bytes) -> str:
    async with place_among("ocr"):
        return await _text_of(picture, await ocr_command())


async def ocr_command() -> list[str]:
    if not (program := shutil.which("tesseract")):
        raise NoOcr("There is no OCR here: the operator must install tesseract.")
    try:
        listing = await run_limited([program, "--list-langs"], b"", SECONDS)
    except Unreadable:
        raise NoOcr("There is no OCR here: tesseract does not start.") from None
    return [program, "stdin", "stdout", "-l", _languages(listing.decode().splitlines()[1:]), "--dpi", "300"]


def _languages(installed: list[str]) -> str:
    usable = sorted(set(installed) - {"osd", "equ"}, key=lambda name: (name != "eng", name))
    usual = usable if len(usable) <= MAX_LANGUAGES else usable[:1]
    wanted = conf.ocr_languages.replace("+", " ").replace(",", " ").split() or usual or ["eng"]
    if missing := [name for name in wanted if name not in usable]:
        raise NoOcr(f"tesseract has no data for {', '.join(missing)}: see NIGHTCREW_OCR_LANGUAGES.")
    return "+".join(wanted)


async def _recognize(document: Document, number: int, command: list[str]) -> None:
    """Read one page by OCR. A failure is recorded, so that the page is not tried again at every search."""
    async with place_among("ocr"):
        try:
            text = await _text_of(await document.render("scan", number), command)
            path = document.ocr_path(number)
        except Unreadable:
            text, path = "", document.failure_path(number)
    with suppress(Unreadable):  # the run's scratch space is full
        await document.scratch.write(path, text.encode())


def _pages_tried(folder: Path) -> int:
    return len({each.stem for each in folder.iterdir() if each.suffix in (".ocr", ".failed")})


async def _text_of(scan: bytes, command: list[str]) -> str:
    """Read with layout analysis and, if that finds little, without: it can drop a sparse page's lines."""
    best = await _read(scan, command, WITH_LAYOUT)
    if best.sure < 1500 and (plain := await _read(scan, command, AS_ONE_BLOCK)).sure > 1.15 * best.sure:
        best = plain
    text = glyphs.tidied(best.text) if best.sure > len(best.text) / 4 else ""
    return glyphs.rejoined(text, glyphs.compounds_in(text))


async def _read(scan: bytes, command: list[str], mode: str) -> Reading:
    table = await run_limited([*command, "--psm", mode, "-c", "tessedit_create_tsv=1"], scan, SECONDS)
    rows = [row.split("\t") for row in table.decode(errors="replace").splitlines()[1:]]
    words = [row for row in rows if len(row) == 12 and row[11].strip()]
    lines = [" ".join(word[11] for word in line) for _, line in groupby(words, lambda word: word[2:5])]
    return Reading("\n".join(lines), sum(len(word[11]) for word in words if float(word[10]) >= CONFIDENT))
