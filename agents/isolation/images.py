"""Images for a model: checked, and scaled down if need be."""

import asyncio
import base64
import binascii
import io
import os
import re
import sys
from typing import BinaryIO

from asgiref.sync import async_to_sync
from django.core.exceptions import ValidationError

from agents.isolation.readers import Unreadable, run_reader
from jobs.files.workspace import FileError, NoSuchFile, Workspace

MAX_BYTES = 3_750_000  # 5 MB in base64, which is Anthropic's limit
FILE_BYTES = 1_000_000  # so that all of a message's attachments fit in one request
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % each for each in SIGNATURES.values()), re.DOTALL)

Image = dict[str, str]


def as_image(content: bytes) -> Image | None:
    if (media_type := image_type(content)) and len(content) <= MAX_BYTES:
        return {"media_type": media_type, "data": base64.b64encode(content).decode()}
    return None


def image_type(content: bytes) -> str | None:
    """Detect the media type from the first bytes, since providers refuse a wrongly stated type."""
    found = _SIGNATURE.match(content)
    return list(SIGNATURES)[found.lastindex - 1] if found and found.lastindex else None


def longest_side(content: bytes) -> int:
    """In pixels, from the header alone. 0 if that cannot be read."""
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
            return max(image.size)
    except PIL.Image.DecompressionBombError:
        return sys.maxsize
    except (OSError, ValueError):
        return 0


async def scaled_down(given: bytes | BinaryIO, side: int = 8000) -> Image | None:
    """Return a JPEG of at most FILE_BYTES, and at most this many pixels a side."""
    return as_image(
        await run_reader("agents.isolation.shrinker", str(FILE_BYTES), str(side), given=given, seconds=20)
    )


async def image_at(workspace: Workspace, path: str) -> Image | None:
    """None if the file is no image. A large one, such as a phone's photo, is scaled down."""
    with await asyncio.to_thread(workspace.open, path) as file:
        start = await asyncio.to_thread(os.pread, file.fileno(), FILE_BYTES + 1, 0)
        if len(start) <= FILE_BYTES or not image_type(start):
            return as_image(start)
        try:
            return await scaled_down(file)
        except Unreadable as reason:
            raise FileError(f"The image {path} {reason}.") from None


def from_data_url(url: str) -> Image:
    return _required(as_image(_content_of(url)))


def fitted_from_data_url(url: str) -> Image:
    """A large one, such as a phone's photo, is scaled down."""
    content = _content_of(url)
    if len(content) <= FILE_BYTES or not image_type(content):
        return _required(as_image(content))
    try:
        return _required(async_to_sync(scaled_down)(content))
    except Unreadable as reason:
        raise ValidationError(f"An image {reason}.") from None


def _content_of(url: str) -> bytes:
    try:
        return base64.b64decode(url.partition(";base64,")[2])
    except (binascii.Error, ValueError):
        return b""


def _required(image: Image | None) -> Image:
    if not image:
        raise ValidationError("Give a PNG, JPEG, GIF or WebP image as data:image/png;base64,…")
    return image


def attach(attachments: list[str], workspace: Workspace) -> tuple[list[Image], list[str]]:
    """The images among a message's attachments, and the paths of those that are files."""
    images = [from_data_url(each) for each in attachments if each.startswith("data:")]
    paths = [each for each in attachments if not each.startswith("data:")]
    try:
        images += filter(None, [async_to_sync(image_at)(workspace, path) for path in paths])
    except NoSuchFile as error:
        raise ValidationError(f"{error} Upload it first, or give an image as a data: URL.") from None
    except FileError as error:
        raise ValidationError(str(error)) from None
    return images, paths
