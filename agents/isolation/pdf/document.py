"""A PDF in a run's scratch folder, with the index of its pages."""

import asyncio
import hashlib
import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from agents.isolation.pdf.types import Heading, Page
from agents.isolation.readers import run_reader
from agents.isolation.scratch import Scratch
from jobs.threads import uncancelled

PARSER = "agents.isolation.pdf.parser"
INDEX_SECONDS, RENDER_SECONDS = 120, 30


def is_pdf(start: bytes) -> bool:
    """Whether these bytes begin a PDF. Junk may precede the header, but a mere mention does not count."""
    before, header, _ = start[:1024].partition(b"%PDF-")
    return bool(header) and (not before.strip(b"\xef\xbb\xbf\0 \t\r\n") or b" obj" in start[:2048])


@dataclass(frozen=True)
class Document:
    path: Path  # named by its content
    scratch: Scratch
    title: str
    outline: list[Heading]
    labels: list[str]
    scans: list[int]
    damaged: list[int]

    @classmethod
    async def take_in(cls, scratch: Scratch, draft: BinaryIO) -> Self:
        path = scratch.root / f"{await uncancelled(_digest, draft)}.pdf"
        async with scratch.lock(path.name):
            await scratch.keep(draft, path)
            if not await asyncio.to_thread(path.with_suffix(".index").exists):
                await _make_index(scratch, path)
        return await asyncio.to_thread(cls.load, scratch, path.name)

    @classmethod
    def load(cls, scratch: Scratch, name: str) -> Self:
        with _index_of(path := scratch.root / name) as index:
            title, outline = index.execute("SELECT title, outline FROM about").fetchone()
            pages = index.execute("SELECT number, label, kind FROM pages ORDER BY number").fetchall()
        scans, damaged = (
            [number for number, _, kind in pages if kind == each] for each in ("scan", "damaged")
        )
        headings = [Heading(*each) for each in json.loads(outline)]
        return cls(path, scratch, title, headings, [label for _, label, _ in pages], scans, damaged)

    @property
    def count(self) -> int:
        return len(self.labels)

    def index(self) -> closing[sqlite3.Connection]:
        return _index_of(self.path)

    def pages(self, numbers: Iterable[int]) -> list[Page]:
        with self.index() as index:
            rows = [index.execute("SELECT * FROM pages WHERE number = ?", [n]).fetchone() for n in numbers]
        return [self._with_ocr(Page(*row)) for row in rows]

    def discard(self) -> None:
        """Delete it, with all that was derived from it."""
        for path in list(self.scratch.root.glob(f"{self.path.stem}.*")):
            path.unlink(missing_ok=True)

    def ocr_path(self, number: int) -> Path:
        return self.path.with_suffix(f".{number}.ocr")

    def unrecognized(self) -> list[int]:
        """The scans that OCR has not read."""
        done = set(self.scratch.root.glob(f"{self.path.stem}.*.ocr"))
        return [number for number in self.scans if self.ocr_path(number) not in done]

    def failure_path(self, number: int) -> Path:
        return self.path.with_suffix(f".{number}.failed")

    def failed(self) -> list[int]:
        """The scans that OCR has tried and failed to read."""
        return [number for number in self.unrecognized() if self.failure_path(number).exists()]

    def untried(self) -> list[int]:
        return sorted(set(self.unrecognized()) - set(self.failed()))

    def recognized(self) -> list[Page]:
        return self.pages(sorted(set(self.scans) - set(self.unrecognized())))

    async def render(self, wanted: str, number: int) -> bytes:
        with await asyncio.to_thread(self.path.open, "rb") as file:
            return await run_reader(PARSER, wanted, str(number), given=file, seconds=RENDER_SECONDS)

    def _with_ocr(self, page: Page) -> Page:
        if page.kind != "scan" or not self.ocr_path(page.number).exists():
            return page
        seen = self.ocr_path(page.number).read_text("utf-8")
        own = "" if " ".join(page.text.split()) in " ".join(seen.split()) else page.text
        return page._replace(kind="ocr", text=f"{own}\n{seen}".strip())


def _digest(draft: BinaryIO) -> str:
    draft.seek(0)
    digest = hashlib.sha256()
    while chunk := draft.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()[:32]


async def _make_index(scratch: Scratch, path: Path) -> None:
    async with scratch.draft() as index:
        with await asyncio.to_thread(path.open, "rb") as file:
            await run_reader(PARSER, "index", given=file, seconds=INDEX_SECONDS, into=index)
        await scratch.keep(index, path.with_suffix(".index"))


def _index_of(path: Path) -> closing[sqlite3.Connection]:
    """Open the index as immutable, so that it needs no file locks, which a shared volume may lack."""
    return closing(sqlite3.connect(f"{path.with_suffix('.index').as_uri()}?mode=ro&immutable=1", uri=True))
