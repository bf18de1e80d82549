import base64
import binascii
import re

from django.core.exceptions import ValidationError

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
    head, _, encoded = url.partition(";base64,")
    try:
        image = head.startswith("data:") and as_image(base64.b64decode(encoded))
    except (binascii.Error, ValueError):
        image = None
    if not image:
        raise ValidationError("Give a PNG, JPEG, GIF or WebP image as data:image/png;base64,…")
    return image
