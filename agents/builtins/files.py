"""The tools that read, write and edit files."""

import asyncio
import hashlib
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from agents.isolation.images import image_at, image_type
from agents.isolation.readers import Unreadable
from agents.isolation.scratch import Scratch
from agents.schemas import JUST_AN_INTEGER, JUST_TEXT
from agents.search.citations import shown
from agents.search.folders import is_read_only
from agents.search.folders import locate as locate_file
from agents.search.texts import converter_for, pages_between, text_of_pdf
from agents.tools.edits import require_once
from agents.tools.registry import Call, Output, ToolError, tool
from agents.tools.results import quoted
from jobs.files import uploads, volumes
from jobs.files.workspace import Workspace
from jobs.schemas import Text
from jobs.text.addresses import addresses_in
from jobs.text.encodings import (
    UNICODE,
    Content,
    encoding_of,
    is_binary,
    is_plain_utf8,
    marked_encoding,
    pieces_of,
)
from jobs.text.parts import locate, part_of
from jobs.worker import database

SMALL_BYTES = 64_000
PDF_START = b"%PDF-"
NOT_READABLE = "{} is not text, a PDF, an Office file, or a PNG, JPEG, GIF or WebP image."


def _known(encoding: str) -> str:
    try:
        b"a".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise ValueError("Give a name such as utf-8, cp1252, cp1251, gb18030 or cp932") from None
    return encoding


Path = Annotated[Text, Field(description="Relative to the workspace.")]
Words = Annotated[Text, Field(max_length=200)]
Find = Annotated[Annotated[Words, JUST_TEXT] | None, Field(description="Words to start at.")]
Offset = Annotated[int, Field(ge=0), JUST_AN_INTEGER]
Encoding = Annotated[str, AfterValidator(_known)] | None


class Part(NamedTuple):
    text: str
    remarks: list[str]

    def told(self, is_foreign: bool = False) -> str:
        text = quoted(self.text) if self.text and is_foreign else self.text
        return "\n".join(filter(None, [text, *(f"[{each}]" for each in self.remarks)]))


async def _read_small_text(
    call: Call, path: str, offset: int, find: str | None, encoding: str | None
) -> Output | None:
    """Handing a small, plain text on a local disk to a thread would cost more than reading it."""
    files = call.conversation.files
    if find or encoding or is_read_only(path) or not await volumes.is_local(files.folder):
        return None
    with files.view(path) as content:
        if len(content) > SMALL_BYTES or not is_plain_utf8(whole := content[:]):
            return None
    if not isinstance(part := _read(whole, path, offset, None, "utf-8", call.room), Part):
        return None
    await _note_trust(call, path)
    return Output(part.told(), shown([(path, 0)]))


@tool(
    effect="read",
    files="read",
    timeout=180,
    exposes=False,
    activity="Reading {path}",
    at_once=_read_small_text,
)
async def read_file(
    call: Call,
    path: Text,
    offset: Annotated[Offset, Field(description="In characters.")] = 0,
    find: Find = None,
    encoding: Encoding = None,
) -> Output:
    """Read a text, PDF, Office file or image in the workspace."""
    folder, inner = await locate_file(call.attempt.run, call.conversation, path)
    files, facts, provenance = folder.files, shown([(path, 0)]), call.provenance
    if folder.collection:
        provenance.mark = await database.query(folder.mark_of, [inner])
        provenance.is_trusted_upload = not provenance.mark
    found = await asyncio.to_thread(_read_in, files, inner, offset, find, encoding, call.room)
    if not folder.at:
        await _note_trust(call, path)
    if found is None:
        if not (image := await image_at(files, inner)):
            raise ToolError(NOT_READABLE.format(path))
        return Output("It is an image.", facts, [image])  # the path could hold an address
    if isinstance(found, Part):
        part, gives_links = found, False  # those in the workspace's plain texts are looked up when needed
    else:
        text = await _converted(call, path, found)
        part = await asyncio.to_thread(_part, text.encode(), offset, find, "utf-8", call.room)
        if found.startswith(PDF_START):
            pages = await asyncio.to_thread(_pages_in_part, text, offset, find, call.room)
            facts = shown((path, page) for page in pages)
        gives_links = bool(call.files_mark) and await _is_upload(files, found)
    if gives_links or provenance.mark:
        provenance.links += addresses_in(part.text, bare=True)
    return Output(part.told(is_foreign=bool(folder.collection and provenance.mark)), facts)


def _pages_in_part(text: str, offset: int, find: str | None, room: int) -> list[int]:
    start = (locate(find, [text], offset)[0] or 0) if find else offset
    return pages_between(text, start, start + room)


async def _is_upload(files: Workspace, content: bytes) -> bool:
    return await database.query(uploads.has, files, await _digest_of(content))


async def _digest_of(content: bytes) -> str:
    return (await asyncio.to_thread(hashlib.sha256, content)).hexdigest()


async def _note_trust(call: Call, path: str) -> None:
    if call.files_mark and not call.mark:
        files = call.conversation.files
        ask = partial(uploads.trusted, files, path)  # which follows links on the disk
        statement = ask() if await volumes.is_local(files.folder) else await asyncio.to_thread(ask)
        call.provenance.is_trusted_upload = any(await database.fetch(statement))


def _read_in(files: Workspace, path: str, *how: Any) -> Part | bytes | None:
    with files.view(path) as content:
        return _read(content, path, *how)


def _read(
    content: Content, path: str, offset: int, find: str | None, encoding: str | None, room: int
) -> Part | bytes | None:
    """Return a part of a text, or the bytes of a document, or None for anything else."""
    if content[:5] == PDF_START or converter_for(path, content):
        return content[:]
    if image_type(content[:64]) or (is_binary(content) and not encoding):
        return None
    try:
        text, remarks = _part(content, offset, find, read_as := encoding or encoding_of(content), room)
    except UnicodeError as error:
        raise ToolError(f"It cannot be read as {encoding}: {error}.") from None
    if "\ufffd" in text:
        remarks.append(f"Some bytes are not {read_as}. If that is the wrong encoding, give another.")
    elif not (encoding or read_as in UNICODE or text.isascii()):
        remarks.append(
            f"It does not name its encoding, and was read as {read_as}. If it is garbled, give another."
        )
    return Part(text, remarks)


def _part(content: Content, offset: int, find: str | None, encoding: str, room: int) -> Part:
    start, remark = locate(find, pieces_of(content, encoding), offset) if find else (offset, "")
    if start is None:
        raise ToolError(remark)
    text, length = part_of(pieces_of(content, encoding), start, start + room)
    if start + len(text) < length:
        remark += f" It has {length:,} characters. Go on with offset {start + len(text)}."
    elif not (text or remark):
        remark = f"It has {length:,} characters."
    return Part(text, [remark.strip()] if remark else [])


async def _converted(call: Call, path: str, document: bytes) -> str:
    """The run keeps the text, so that each further part costs no conversion."""
    scratch, is_pdf = Scratch(call.attempt.run.pk), document.startswith(PDF_START)
    convert = partial(text_of_pdf, scratch=scratch) if is_pdf else converter_for(path, document)
    assert convert
    kept = scratch.about(await _digest_of(document), ".md")
    try:
        async with scratch.lock(kept.name):
            if not await asyncio.to_thread(kept.exists):
                await scratch.write(kept, (await convert(document)).encode())
    except Unreadable as reason:
        raise ToolError(f"{path} {reason}.") from None
    return await asyncio.to_thread(kept.read_text, "utf-8")


def _writable(call: Call, path: str) -> Workspace:
    if is_read_only(path):
        raise ToolError(f"{path} is read-only. Write to the workspace.")
    return call.conversation.files


@tool(
    effect="local", impersonal=True, repeatable=True, files="write", exposes=False, activity="Writing {path}"
)
async def write_file(call: Call, path: Text, content: str) -> str:
    """Make or replace a text file in the workspace."""
    await asyncio.to_thread(_writable(call, path).write, path, content.encode())
    return f"Wrote {len(content):,} characters to {path}."


@tool(effect="local", files="write", exposes=False, activity="Editing {path}")
async def edit_file(
    call: Call, path: Text, old: Annotated[str, Field(min_length=1)], new: str, encoding: Encoding = None
) -> str:
    """Replace `old`, which must occur exactly once in the file, with `new`."""
    written_in = await asyncio.to_thread(_edit, _writable(call, path), path, old, new, encoding)
    if encoding or new.isascii() or written_in.startswith("utf"):
        return f"Edited {path}."
    return f"Edited {path}, in {written_in}, which is a guess. If it is wrong, edit again with `encoding`."


def _edit(files: Workspace, path: str, old: str, new: str, encoding: str | None = None) -> str:
    """Replace only the bytes of `old`, since the rest may not decode. Return the encoding."""
    content = files.read(path)
    if is_binary(content):
        raise ToolError(f"{path} is not text.")
    encoding = marked_encoding(content) or encoding or encoding_of(content)
    text = content.decode(encoding, "replace")
    if "\r\n" in text and (old not in text or "\n" not in old):
        old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
    require_once(old, text, path)
    try:
        old_bytes, new_bytes = old.encode(encoding), new.encode(encoding)
    except UnicodeEncodeError as error:
        raise ToolError(f"{path} is in {encoding}, which has no {error.object[error.start]!r}.") from None
    start = _place(content, old_bytes, encoding, before=text[: text.index(old)])
    if start is None:
        raise ToolError(f"`old` covers bytes of {path} that are not plain {encoding}. Edit around them.")
    files.write(path, content[:start] + new_bytes + content[start + len(old_bytes) :])
    return encoding


def _place(content: bytes, wanted: bytes, encoding: str, before: str) -> int | None:
    """Find the offset at which `wanted` follows the text `before`. Other matches may split a character."""
    start = content.find(wanted, len(before))
    while start >= 0 and content[:start].decode(encoding, "replace") != before:
        start = content.find(wanted, start + 1)
    return start if start >= 0 else None
