"""From a tree to pixels, with fonts that this machine really has."""

import copy
import io
import math
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import resvg_py
from PIL import Image

from agents.isolation.svg.sanitizer import Unusable, as_text

LONG_SIDE = 1200
PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "em": 16}
# Arial and its like come first, since most viewers' fonts are about as wide.
FONTS = {
    "sans-serif": ["Liberation Sans", "Arial", "DejaVu Sans", "Noto Sans"],
    "serif": ["Liberation Serif", "Times New Roman", "DejaVu Serif", "Noto Serif"],
    "monospace": ["Liberation Mono", "Courier New", "DejaVu Sans Mono", "Noto Sans Mono"],
}
NO_SUCH_CHARACTER = "\U0010fffd"


@dataclass(frozen=True)
class Canvas:
    width: int
    height: int

    def render(self, root: Element, margin: int = 0, **options: Any) -> Image.Image:
        """Render the drawing. A margin shows what lies beyond its edges."""
        inner = copy.deepcopy(root)
        inner.attrib |= {
            "x": str(margin),
            "y": str(margin),
            "width": str(self.width),
            "height": str(self.height),
        }
        restyle(inner, "overflow:visible")
        _spare_serif(inner)
        outer = Element("svg", width=str(self.width + 2 * margin), height=str(self.height + 2 * margin))
        outer.append(inner)
        return _pixels(outer, **options, **_families())


def canvas_of(root: Element) -> Canvas:
    _, _, width, height = view_box(root) or (0, 0, 1, 1)
    longer = max(width, height)
    return Canvas(max(1, round(width / longer * LONG_SIDE)), max(1, round(height / longer * LONG_SIDE)))


def view_box(root: Element) -> list[float] | None:
    try:
        box = [float(each) for each in root.get("viewBox", "").replace(",", " ").split()]
    except ValueError:
        return None
    return box if len(box) == 4 and all(map(math.isfinite, box)) and min(box[2:]) > 0 else None


def length(value: str | None, usual: float) -> float:
    found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)([a-z]*)", (value or "").strip())
    return (float(found[1]) * PIXELS.get(found[2], 0) if found else 0) or usual


def restyle(element: Element, *declarations: str) -> None:
    own = element.get("style", "").strip("; \n")
    element.set("style", ";".join(filter(None, [own, *(f"{each} !important" for each in declarations)])))


def backdrop_of(root: Element) -> str:
    """Return the root's CSS background colour, or white. Browsers paint it, but resvg does not."""
    sheets = " ".join(each.text or "" for each in root.iter("style"))
    css = ";".join([*re.findall(r"(?<![\w.#-])(?:svg|:root)\s*\{([^}]*)", sheets), root.get("style", "")])
    colours = re.findall(r"background(?:-color)?\s*:\s*(#\w+|(?:rgb|hsl)a?\([^)]*\)|[a-z]+(?![\w(-]))", css)
    return colours[-1] if colours else "white"


def without_glyphs(characters: str) -> str:
    """Return the characters that no font has, which render as the same empty box."""
    cell, tried = 40, [NO_SUCH_CHARACTER, *characters]
    strip = Element("svg", width=str(cell), height=str(cell * len(tried)))
    for row, character in enumerate(tried):
        SubElement(strip, "text", x="10", y=str(row * cell + 25)).text = character
    picture = _pixels(strip, **_families())
    box, *glyphs = (
        picture.crop((0, top, cell, top + cell)).tobytes() for top in range(0, picture.height, cell)
    )
    return "".join(character for character, glyph in zip(characters, glyphs, strict=True) if glyph == box)


def _pixels(root: Element, **options: Any) -> Image.Image:
    try:
        return Image.open(io.BytesIO(resvg_py.svg_to_bytes(as_text(root), dpi=96, **options))).convert("RGBA")
    except ValueError as error:
        raise Unusable(f"It could not be rendered: {error}") from None


def _spare_serif(root: Element) -> None:
    """Rename `serif` to `fantasy`, since `serif` is resvg's fallback font and is set to sans-serif."""

    def renamed(fonts: str) -> str:
        return re.sub(r"(?<![\w-])serif\b", "fantasy", fonts)

    def in_css(css: str) -> str:
        return re.sub(r"font(-family)?\s*:[^;}]*", lambda found: renamed(found[0]), css)

    for element in root.iter():
        if element.tag == "style":
            element.text = in_css(element.text or "")
        for name, change in (("font-family", renamed), ("style", in_css)):
            if name in element.attrib:
                element.set(name, change(element.attrib[name]))


def _families() -> dict[str, str]:
    sans = installed_font("sans-serif")
    usual = dict.fromkeys(["font_family", "sans_serif_family", "serif_family", "cursive_family"], sans)
    others = {"fantasy_family": installed_font("serif"), "monospace_family": installed_font("monospace")}
    return {name: font or sans or "serif" for name, font in (usual | others).items()}


@cache
def installed_font(kind: str) -> str:
    return next(filter(_draws, FONTS[kind]), "") or next(filter(_draws, _system_choice(kind)), "")


def _draws(font: str) -> bool:
    probe = Element("svg", width="20", height="20")
    SubElement(probe, "text", y="15").text = "A"
    return _pixels(probe, font_family=font, serif_family=font).getbbox() is not None


def _system_choice(kind: str) -> list[str]:
    try:
        return subprocess.run(
            ["fc-match", "-f", "%{family}", kind], capture_output=True, text=True
        ).stdout.split(",")
    except OSError:
        return []
