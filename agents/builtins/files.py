"""The tools that read, list, write and edit the workspace's files."""

import asyncio
from typing import Annotated

from pydantic import Field

from agents.isolation.images import image_at, image_type
from agents.tools.registry import Call, Output, ToolError, tool
from jobs.files.workspace import MOUNT_POINT, Workspace
from jobs.schemas import Text
from jobs.text.encodings import decode_part, encoding_of, is_binary

MAX_LISTED = 300
NOT_READABLE = "{} is not text, nor a PNG, JPEG, GIF or WebP image."

Path = Annotated[Text, Field(description="Relative to the workspace.")]


@tool(effect="read", files="read", activity="Reading {path}")
async def read_file(
    call: Call, path: Path, offset: Annotated[int, Field(ge=0, description="Characters to skip.")] = 0
) -> Output:
    """Read a text file in the workspace, a part at a time if it is long, or look at an image."""
    files = call.conversation.files
    if output := await asyncio.to_thread(_read_text, files, path, offset, call.room):
        return output
    if image := await image_at(files, path):
        return Output(f"{path} is an image.", images=[image])
    raise ToolError(NOT_READABLE.format(path))


def _read_text(files: Workspace, path: str, offset: int, room: int) -> Output | None:
    with files.view(path) as content:
        if content[:5] == b"%PDF-":
            raise ToolError(f"{NOT_READABLE.format(path)} The pdf tool answers from one.")
        if image_type(content[:64]) or is_binary(content):
            return None
        part, length = decode_part(content, offset, offset + room)
    if offset + len(part) < length:
        return Output(f"{part}\n[It has {length:,} characters. Go on with offset {offset + len(part)}.]")
    return Output(part or f"[It has {length:,} characters.]")


@tool(effect="read", files="read", activity="Listing files")
async def list_files(call: Call, folder: Annotated[str, Field(description="Only those in it.")] = "") -> str:
    """List the workspace's files, with their sizes in bytes."""
    steps = [step for step in folder.removeprefix(MOUNT_POINT).split("/") if step not in ("", ".")]
    prefix, files = "".join(f"{step}/" for step in steps), call.conversation.files
    found = [each for each in await asyncio.to_thread(files.files) if each.path.startswith(prefix)]
    shallowest = sorted(found, key=lambda each: each.path.count("/"))[:MAX_LISTED]
    lines = sorted(f"{each.path}\t{each.size}" for each in shallowest)
    if len(found) > MAX_LISTED:
        lines.append(f"[{len(found) - MAX_LISTED:,} more are left out. Name a folder.]")
    return "\n".join(lines) or "There are no files."


@tool(effect="local", repeatable=True, files="write", activity="Writing {path}")
async def write_file(call: Call, path: Path, content: str) -> str:
    """Make or replace a text file in the workspace. Its folders are made too."""
    await asyncio.to_thread(call.conversation.files.write, path, content.encode())
    return f"Wrote {len(content):,} characters to {path}."


@tool(effect="local", files="write", activity="Editing {path}")
async def edit_file(call: Call, path: Path, old: Annotated[str, Field(min_length=1)], new: str) -> str:
    """Replace `old`, which must occur exactly once in the file, with `new`."""
    await asyncio.to_thread(_edit, call.conversation.files, path, old, new)
    return f"Edited {path}."


def _edit(files: Workspace, path: str, old: str, new: str) -> None:
    """Replace only the bytes of `old`, so that the rest is unchanged even if it does not decode."""
    content = files.read(path)
    if is_binary(content):
        raise ToolError(f"{path} is not text.")
    encoding = encoding_of(content)
    text = content.decode(encoding, "replace")
    if "\r\n" in text and (old not in text or "\n" not in old):
        old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
    if (count := text.count(old)) != 1:
        advice = "Give more of what is around it." if count else "Read the file, and copy it exactly."
        raise ToolError(f"`old` occurs {count} times in {path}. {advice}")
    try:
        old_bytes, new_bytes = old.encode(encoding), new.encode(encoding)
    except UnicodeEncodeError as error:
        raise ToolError(f"{path} is in {encoding}, which has no {error.object[error.start]!r}.") from None
    start = _place(content, old_bytes, encoding, before=text[: text.index(old)])
    if start is None:
        raise ToolError(f"`old` covers bytes of {path} that are not plain {encoding}. Edit around them.")
    files.write(path, content[:start] + new_bytes + content[start + len(old_bytes) :])


def _place(content: bytes, wanted: bytes, encoding: str, before: str) -> int | None:
    """Find the offset at which `wanted` follows the text `before`. Other matches may split a character."""
    start = content.find(wanted, len(before))
    while start >= 0 and content[:start].decode(encoding, "replace") != before:
        start = content.find(wanted, start + 1)
    return start if start >= 0 else None
