"""A reader's program. It makes the image on standard input a JPEG of at most so many bytes."""

import io
import sys

from PIL import Image, ImageOps

LONG_SIDE = 2048  # providers scale a larger one down themselves


def main(most: str) -> None:
    with Image.open(sys.stdin.buffer, formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
        image.draft("RGB", (LONG_SIDE, LONG_SIDE))
        upright = ImageOps.exif_transpose(image).convert("RGBA")
    upright.thumbnail((LONG_SIDE, LONG_SIDE))
    on_white = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
    sys.stdout.buffer.write(_jpeg(on_white, int(most)))


def _jpeg(picture: Image.Image, most: int) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue() if file.tell() <= most else _jpeg(ImageOps.scale(picture, 0.75), most)
