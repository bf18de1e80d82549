"""From a workspace's path, or an address, to a document."""

import os
from typing import BinaryIO

from agents.pdf.document import Document, is_pdf
from agents.readers.running import Unreadable
from agents.readers.scratch import Scratch, finishing
from agents.tools.registry import ToolError
from agents.web.reading import MAX_PDF_BYTES, Resource, recall, remember, retrieve
from jobs.workspace import FileError, Workspace


def is_address(source: str) -> bool:
    return source.strip().lower().startswith(("http://", "https://"))


async def open_pdf(scratch: Scratch, files: Workspace, source: str) -> Resource:
    """A file is copied, so that the run keeps reading the same one whatever happens to it."""
    if is_address(source):
        return await open_address(scratch, source)
    if known := await recall(scratch, source):
        return known
    try:
        async with scratch.draft() as draft:
            await finishing(_copy, files, source, draft)
            document = await Document.take_in(scratch, draft)
    except FileError as error:
        raise ToolError(str(error)) from None
    except Unreadable as reason:
        raise ToolError(f"{source} {reason}.") from None
    return await remember(scratch, source, Resource(source, document.title, document=document))


async def open_address(scratch: Scratch, url: str) -> Resource:
    resource = await retrieve(scratch, url, afresh=False)
    if not resource.document:
        raise ToolError(f"{url} is not a PDF.")
    return resource


def _copy(files: Workspace, path: str, draft: BinaryIO) -> None:
    with files.open(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_PDF_BYTES:
            raise Unreadable(f"is larger than {MAX_PDF_BYTES // 10**6} MB")
        if not is_pdf(start := file.read(2048)):
            raise Unreadable("is not a PDF" if start else "is empty")
        draft.write(start)
        while draft.tell() <= MAX_PDF_BYTES and (chunk := file.read(1 << 20)):
            draft.write(chunk)
