import base64
import binascii
import re

from django.core.exceptions import ValidationError

from jobs.workspace import FileError, Workspace

MAX_BYTES = 3_750_000  # 5 MB in base64, which is Anthropic's limit
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}

Image = dict[str, str]


def as_image(content: bytes) -> Image | None:
    """By its first bytes, since providers refuse an image whose stated type is wrong."""
    for media_type, signature in SIGNATURES.items():
        if re.match(signature, content, re.DOTALL) and len(content) <= MAX_BYTES:
            return {"media_type": media_type, "data": base64.b64encode(content).decode()}
    return None


def from_data_url(url: str) -> Image:
    encoded = url.partition(";base64,")[2]
    try:
        image = as_image(base64.b64decode(encoded))
    except (binascii.Error, ValueError):
        image = None
    if not image:
        raise ValidationError("Give a PNG, JPEG, GIF or WebP image as data:image/png;base64,…")
    return image


def attach(attachments: list[str], workspace: Workspace) -> tuple[list[Image], list[str]]:
    """The images among a message's attachments, and the paths of those that are files."""
    images = [from_data_url(each) for each in attachments if each.startswith("data:")]
    paths = [each for each in attachments if not each.startswith("data:")]
    for path in paths:
        try:
            with workspace.open(path) as file:
                images += filter(None, [as_image(file.read(MAX_BYTES + 1))])
        except FileError as error:
            raise ValidationError(f"{error} Upload it first, or give an image as a data: URL.") from None
    return images, paths
