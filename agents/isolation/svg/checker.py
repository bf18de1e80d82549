"""A program: it reads an SVG, and writes as JSON the safe one, its picture and what is wrong with it."""

import base64
import io
import json
import sys
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from PIL import Image

from agents.isolation.svg.labels import Labels
from agents.isolation.svg.renderer import (
    Canvas,
    backdrop_of,
    canvas_of,
    installed_font,
    length,
    view_box,
    without_glyphs,
)
from agents.isolation.svg.sanitizer import Unusable, as_text, clean, parse

MAX_LISTED, MAX_CHARACTERS = 20, 500
MAX_PNG_BYTES = 3_000_000  # providers refuse much more
LEAST_RANGE = 8  # of 255, between the lightest and darkest pixels of a picture that shows something


def check(text: str) -> dict[str, object]:
    root = parse(text)
    removed, problems = clean(root), list(_framing(root))
    canvas, backdrop = canvas_of(root), _paintable(backdrop_of(root))
    picture = canvas.render(root, background=backdrop)
    picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    problems += [*_looks(root, picture), *_lettering(root, canvas, backdrop)]
    return {
        "svg": as_text(root),
        "png": base64.b64encode(_png(picture)).decode(),
        "problems": _shortened(problems),
        "removed": _shortened(removed),
    }


def _png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue() if file.tell() <= MAX_PNG_BYTES else _png(picture.reduce(2))


def _paintable(colour: str) -> str:
    try:
        is_clear = not Canvas(1, 1).render(Element("svg"), background=colour).getbbox()
    except Unusable:
        return "white"
    return "white" if is_clear else colour


def _framing(root: Element) -> Iterator[str]:
    if not view_box(root):
        box = f"0 0 {length(root.get('width'), 800):g} {length(root.get('height'), 600):g}"
        root.set("viewBox", box)
        yield f'It came with no valid viewBox, so viewBox="{box}" was put in.'


def _looks(root: Element, picture: Image.Image) -> Iterator[str]:
    ranges = [[shade for shade, count in enumerate(band.histogram()) if count] for band in picture.split()]
    if all(shades[-1] - shades[0] < LEAST_RANGE for shades in ranges):
        yield "The picture is blank: it is all one colour."
    if "var(--" in as_text(root):
        yield "It uses CSS variables, which the PNG and many viewers ignore."


def _lettering(root: Element, canvas: Canvas, backdrop: str) -> Iterator[str]:
    letters = {each for text in root.iter("text") for each in "".join(text.itertext()) if not each.isspace()}
    if letters and not installed_font("sans-serif"):
        yield "The worker has no fonts, so the text is not in the PNG, nor checked. Install fonts-liberation."
    elif letters:
        unusual = "".join(sorted(each for each in letters if not each.isascii() and each.isprintable()))
        if missing := unusual and without_glyphs(unusual[:MAX_CHARACTERS]):
            yield f"No font on the worker has the characters {missing[:20]}, so the PNG does not show them."
        yield from Labels(root, canvas, backdrop).problems()


def _shortened(items: list[str]) -> list[str]:
    return items[:MAX_LISTED] + ([f"And {len(items) - MAX_LISTED} more."] if items[MAX_LISTED:] else [])


def main() -> None:
    try:
        json.dump(check(sys.stdin.buffer.read().decode()), sys.stdout)
    except Unusable as error:
        json.dump({"unusable": str(error)}, sys.stdout)
