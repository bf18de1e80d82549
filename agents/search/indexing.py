"""Bringing a workspace's index up to date. A file is read again only once its bytes have changed."""

import asyncio
import base64
import hashlib
import re
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from agents.isolation.images import image_type, scaled_down
from agents.isolation.pdf import ocr
from agents.isolation.pdf.document import is_pdf
from agents.isolation.readers import Unreadable
from agents.isolation.scratch import Scratch
from agents.search.index import Change, File, Index, stamp_of
from agents.search.listing import visible
from agents.search.passages import Passage, passages_of
from agents.search.texts import converter_for, pages_of_pdf
from jobs.files.workspace import CLOCK_STEP, Entry, FileError, Workspace
from jobs.text.encodings import decode, is_binary
from jobs.text.storable import storable
from jobs.threads import uncancelled

MAX_TEXT_BYTES = 20_000_000
LONG_RESULTS = re.compile(r"results/[0-9a-f]{16}\.txt")  # what tools could not return whole
BATCH_SECONDS, BATCH_PASSAGES = 5, 5_000  # after which what has been read becomes searchable
NOT_A_DOCUMENT = "is not text, or a document or picture that Nightcrew reads"

Read = tuple[list[Passage], str]  # with why some of the file is missing

_locks: WeakValueDictionary[Workspace, asyncio.Lock] = WeakValueDictionary()


@dataclass
class Backlog:
    """How an index differs from the files."""

    known: dict[str, File]
    due: list[Entry]
    gone: list[str]
    total: int

    @classmethod
    def of(cls, workspace: Workspace, skips: re.Pattern[str] | None = None, retry: bool = False) -> "Backlog":
        known = Index(workspace).files()
        entries = [each for each in visible(workspace) if not (skips and skips.fullmatch(each.path))]

        def is_due(entry: Entry) -> bool:
            file = known.get(entry.path)
            return not (file and file.stamp == stamp_of(entry) and file.is_settled) or bool(
                retry and file and file.problem
            )

        due = sorted(filter(is_due, entries), key=lambda each: each.size)
        return cls(known, due, [*known.keys() - {each.path for each in entries}], len(entries))

    @property
    def missing(self) -> list[str]:
        """The files that a search would not find as they now are."""
        stamps = {path: file.stamp for path, file in self.known.items()}
        return [each.path for each in self.due if stamps.get(each.path) != stamp_of(each)]


@dataclass
class Indexer:
    workspace: Workspace
    scratch: Scratch
    is_collection: bool = False  # then time is no object: pictures are read, and scans however many
    retry: bool = False  # read again the files that had a problem
    before_each: Callable[[int, int], Awaitable[None]] | None = (
        None  # given the files done, and all that are due
    )
    left: list[str] = field(default_factory=list)  # the files that it has yet to read

    async def refresh(self, version: str = "", seconds: float | None = None) -> None:
        """If it is cancelled, or raises TimeoutError after `seconds`, what has been read by then is kept."""
        deadline = seconds and asyncio.get_running_loop().time() + seconds
        async with _locks.setdefault(self.workspace, asyncio.Lock()):
            skips = None if self.is_collection else LONG_RESULTS
            backlog = await asyncio.to_thread(Backlog.of, self.workspace, skips, self.retry)
            changes, gone, left = list[Change](), backlog.gone, dict.fromkeys(backlog.missing)
            size, since, index = 0, time.monotonic(), Index(self.workspace)
            try:
                for done, entry in enumerate(backlog.due):
                    if self.before_each:
                        await self.before_each(done, len(backlog.due))
                    async with asyncio.timeout_at(deadline):
                        change = await self._change(entry, known := backlog.known.get(entry.path))
                    left.pop(entry.path, None)
                    changes += [change] if change != (known, None) else []
                    size += len(change.passages or ())
                    if size > BATCH_PASSAGES or time.monotonic() - since > BATCH_SECONDS:
                        batch, changes, gone = (changes, gone), [], []
                        await uncancelled(index.update, *batch)
                        size, since = 0, time.monotonic()
            except BaseException:
                version = ""
                raise
            finally:
                self.left = list(left)
                if changes or gone or version:
                    await uncancelled(index.update, changes, gone, version)

    async def _change(self, entry: Entry, known: File | None) -> Change:
        is_settled = abs(time.time() - entry.modified_at.timestamp()) > CLOCK_STEP
        file = File(entry.path, stamp_of(entry), "", is_settled, "")
        try:
            content, digest = await asyncio.to_thread(self._load, entry.path)
            file = file._replace(digest=digest)
            if known and known.digest == digest and not (self.retry and known.problem):
                return Change(file._replace(problem=known.problem), None)
            passages, problem = await self._read(entry.path, content)
        except Unreadable as reason:
            passages, problem = [], f"It {reason}."
        except FileError as error:
            passages, problem = [], str(error)
        return Change(file._replace(problem=storable(problem)), passages)

    def _load(self, path: str) -> tuple[bytes, str]:
        content = self.workspace.read(path)
        return content, hashlib.sha256(content).hexdigest()

    async def _read(self, path: str, content: bytes) -> Read:
        if is_pdf(content[:2048]):
            return await self._read_pdf(content)
        if convert := converter_for(path, content):
            return await _cut([(0, await convert(content))]), ""
        if image_type(content[:64]) or is_binary(content):
            return await self._read_picture(content) if self.is_collection else ([], "")
        if len(content) > MAX_TEXT_BYTES:
            raise Unreadable(f"has more than {MAX_TEXT_BYTES // 10**6} MB of text")
        return await asyncio.to_thread(lambda: list(passages_of(storable(decode(content))))), ""

    async def _read_picture(self, content: bytes) -> Read:
        """Tesseract is not in the sandbox, so it is given a picture that a reader has drawn afresh."""
        if not (image_type(content[:64]) and (picture := await scaled_down(content, 5000))):
            raise Unreadable(NOT_A_DOCUMENT)
        try:
            text = await ocr.text_in(base64.b64decode(picture["data"]))
        except ocr.NoOcr as reason:
            return [], str(reason)
        return await _cut([(0, text)]), "" if text else "OCR found no text in it."

    async def _read_pdf(self, content: bytes) -> Read:
        pages, problem = await pages_of_pdf(content, self.scratch, in_bulk=self.is_collection)
        return await _cut((page.number, page.text) for page in pages), problem


async def _cut(pages: Iterable[tuple[int, str]]) -> list[Passage]:
    return await asyncio.to_thread(
        lambda: [each for number, text in pages for each in passages_of(storable(text), number)]
    )
