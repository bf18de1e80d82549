"""The workspace's files that a call sends. What is sent is what they held when the model made the call."""

import asyncio
import contextlib
import hashlib
import mimetypes
import re
from dataclasses import asdict, dataclass
from pathlib import PurePosixPath
from typing import Self

from agents.catalog import NoEffect, ToolError
from agents.tools.registry import Call, Pin
from jobs.files import copies, uploads
from jobs.files.workspace import MAX_FILE_BYTES, FileError, Workspace
from jobs.worker import database

MAX_FILES = 20


@dataclass(frozen=True)
class File:
    name: str
    content_type: str
    content: bytes


@dataclass(frozen=True)
class Pinned:
    field: str  # of the form. Empty for a file that is the whole body
    path: str
    content_type: str
    size: int
    sha256: str

    @classmethod
    def of(cls, field: str, path: str, content: bytes) -> Self:
        content_type, packing = mimetypes.guess_type(path)
        content_type = content_type if content_type and not packing else "application/octet-stream"
        return cls(field, path, content_type, len(content), hashlib.sha256(content).hexdigest())

    @property
    def name(self) -> str:
        return re.sub(r'[\x00-\x1f\x7f"\\]', "_", PurePosixPath(self.path).name)

    @property
    def copy(self) -> str:
        return copies.folder_for("outbox", self.sha256[:16]) + self.name

    def read(self, workspace: Workspace) -> File:
        for path in self.path, self.copy:
            with contextlib.suppress(FileError):
                if hashlib.sha256(content := workspace.read(path)).hexdigest() == self.sha256:
                    return File(self.name, self.content_type, content)
        raise NoEffect(f"It was not sent, since {self.path} has changed or is gone, and so is its copy.")


async def pin_files(call: Call, paths: list[tuple[str, str]]) -> Pin:
    """Note each file's hash. A copy is kept too, since the next night may write over the file."""
    workspace, pinned = call.conversation.files, list[Pinned]()
    for field, path in paths:
        content = await asyncio.to_thread(workspace.read, path)
        pinned.append(file := await asyncio.to_thread(Pinned.of, field, path, content))
        if sum(each.size for each in pinned) > MAX_FILE_BYTES:
            raise ToolError(f"One call may send {MAX_FILE_BYTES // 10**6} MB at most.")
        # A copy of an upload would outlast the upload's exposure mark.
        if not (call.attempt.run.dry_run or await database.query(uploads.has, workspace, file.sha256)):
            with contextlib.suppress(FileError):  # with no room for it, the file itself must stay
                await asyncio.to_thread(workspace.write, file.copy, content)
    return Pin({"files": list(map(asdict, pinned))} if pinned else {})


def pinned_files(call: Call) -> list[Pinned]:
    return [Pinned(**each) for each in call.pin.facts.get("files", [])]
