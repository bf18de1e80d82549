"""Saving a file that a service or an MCP server has sent into the workspace, where other tools read it."""

import asyncio
import hashlib
import mimetypes
import re
from pathlib import PurePosixPath

from agents.tools.registry import Call
from jobs.files.workspace import FileError
from jobs.runs import exposure

SAVED = "saved"  # a fact of a result that has left a file in the workspace
CHUNK, OVERLAP = 1_000_000, 100_000


async def save_download(call: Call, name: str, content_type: str, content: bytes) -> str:
    """Save the file, and return a note for the model. It gets the call's mark, so expose that first."""
    await call.attempt.write(exposure.expose, call.provenance.mark or call.mark, call.conversation.workspace)
    path = await asyncio.to_thread(_path_for, name, content_type, content)
    try:
        await asyncio.to_thread(call.conversation.files.write, path, content)
    except FileError as error:
        return f"[A file of {len(content):,} bytes could not be saved. {error}]"
    return f"[A file of {len(content):,} bytes is saved in the workspace: {path}]"


def _path_for(name: str, content_type: str, content: bytes) -> str:
    """Its hash is in its name, so that it replaces no other file, and a repeated call adds none."""
    given = PurePosixPath(re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", name)[-1]).strip("._") or "file")
    is_typed = mimetypes.guess_type(given.name)[0]
    suffix = given.suffix if is_typed else mimetypes.guess_extension(content_type) or given.suffix
    return f"downloads/{given.stem[:40]}-{hashlib.sha256(content).hexdigest()[:8]}{suffix[:12]}"


def without_secrets(content: bytes, secrets: re.Pattern[str]) -> bytes:
    """Overwrite each secret in place, which keeps the file's offsets. One long search would hold the GIL."""
    clean = bytearray(content)
    for start in range(0, len(content), CHUNK):
        for found in secrets.finditer(content[start : start + CHUNK + OVERLAP].decode("latin-1")):
            clean[start + found.start() : start + found.end()] = b"*" * len(found[0])
    return bytes(clean)
