"""What is wrong with a drawing's text.

It is rendered alone, each line in a colour of its own, so that transforms, CSS and fonts all count.
"""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from PIL import Image, ImageChops

from agents.isolation.svg.renderer import Canvas, restyle

MARGIN = 100  # pixels around the canvas
SLACK = 3  # pixels of a line that may stick out, or touch another
LEAST_CONTRAST, LEAST_SEEN = 24, 0.75
SHAPES = {"path", "rect", "circle", "ellipse", "line", "polyline", "polygon", "image"}
TEXTS = {"text", "tspan", "textPath"}
TEMPLATES = {"defs", "symbol", "marker", "pattern", "clipPath", "mask"}
PLAIN = ("opacity:1", "fill-opacity:1", "filter:none", "clip-path:none", "mask:none", "mix-blend-mode:normal")


class Labels:
    """Lines are known by their number, and pixels by their place in a picture with a margin."""

    def __init__(self, root: Element, canvas: Canvas, backdrop: str) -> None:
        self.canvas, self.stride = canvas, canvas.width + 2 * MARGIN
        self.words: list[str] = []
        self.optional: set[int] = set()  # templates, which may be unused
        self.owners = self._owners(root)
        self.ink: dict[int, list[int]] = defaultdict(list)
        for place, line in self.owners.items():
            self.ink[line].append(place)
        self.contrast = _contrast(root, canvas, backdrop)

    def problems(self) -> list[str]:
        faults = {line: self._fault(line) for line, words in enumerate(self.words) if words}
        found = [f"The text {self._quoted(line)} {fault}." for line, fault in faults.items() if fault]
        overlaps = [
            f"The texts {self._quoted(a)} and {self._quoted(b)} overlap." for a, b in self._touching()
        ]
        return list(dict.fromkeys(found + overlaps))

    def _quoted(self, line: int) -> str:
        return f'"{self.words[line][:60]}"'

    def _fault(self, line: int) -> str:
        ink = self.ink[line]
        beyond = Counter(map(self._edge_passed, ink))
        inside = beyond.pop("", 0)
        if not inside:
            has_twin = any(words == self.words[line] and self.ink[n] for n, words in enumerate(self.words))
            is_excused = not ink and (has_twin or line in self.optional)  # a twin covers its own halo
            return "" if is_excused else "lies outside the viewBox, or is not drawn"
        if beyond.total() > SLACK:
            return f"is clipped at the {beyond.most_common(1)[0][0]} edge"
        if self._seen(line) < LEAST_SEEN * inside:
            return "is hidden, wholly or partly: covered, cut off, or the colour of what is behind it"
        return ""

    def _seen(self, line: int) -> int:
        return sum(self.contrast[place] >= LEAST_CONTRAST for place in self.ink[line])

    def _edge_passed(self, place: int) -> str:
        y, x = (each - MARGIN for each in divmod(place, self.stride))
        passed = {
            "left": x < 0,
            "right": x >= self.canvas.width,
            "top": y < 0,
            "bottom": y >= self.canvas.height,
        }
        return next((edge for edge, holds in passed.items() if holds), "")

    def _touching(self) -> Iterator[tuple[int, int]]:
        contacts = Counter(
            (min(line, other), max(line, other))
            for place, line in self.owners.items()
            for step in (1, self.stride)
            if (other := self.owners.get(place + step, line)) != line
        )
        for (a, b), count in sorted(contacts.items()):
            is_shadow = self.words[a] == self.words[b]
            if count > SLACK and not is_shadow and self._seen(a) and self._seen(b):
                yield a, b

    def _owners(self, root: Element) -> dict[int, int]:
        coded = copy.deepcopy(root)
        self._colour_in(coded, None, False)
        self.words = [" ".join(words.split()) for words in self.words]
        picture = self.canvas.render(coded, MARGIN, text_rendering="optimize_speed")
        pixels, lines = picture.tobytes(), {_colour(line): line for line in range(len(self.words))}
        places = (found.start() for found in re.finditer(b"\xff", picture.getchannel("A").tobytes()))
        colours = ((place, pixels[4 * place : 4 * place + 3]) for place in places)
        return {place: lines[colour] for place, colour in colours if colour in lines}

    def _colour_in(self, element: Element, line: int | None, in_template: bool) -> None:
        in_template |= element.tag in TEMPLATES
        restyle(element, *PLAIN, *(["visibility:hidden", "marker:none"] if element.tag in SHAPES else []))
        if element.tag == "text" or (element.tag == "tspan" and {"x", "y"} & set(element.attrib)):
            line = len(self.words)
            self.words.append("")
            self.optional |= {line} if in_template else set()
        if line is not None and element.tag in {*TEXTS, "a"}:
            restyle(element, f"fill:#{_colour(line).hex()}", "stroke:none", "text-rendering:optimizeSpeed")
            self.words[line] += element.text or ""
        for child in element:
            self._colour_in(child, line, in_template)
            if line is not None:
                self.words[line] += child.tail or ""


def _colour(line: int) -> bytes:
    """Return a line's colour. They are scattered, so that a blend or an emoji matches no other line."""
    return ((line + 1) * 0x9E3779 % 2**24).to_bytes(3)


def _contrast(root: Element, canvas: Canvas, backdrop: str) -> bytes:
    """For each pixel, how much the letters change it."""
    bare = copy.deepcopy(root)
    for element in bare.iter():
        if element.tag in TEXTS:
            restyle(element, "visibility:hidden")
    pictures = [canvas.render(each, MARGIN, background=backdrop).convert("RGB") for each in (root, bare)]
    red, green, blue = ImageChops.difference(*pictures).split()
    most: Image.Image = ImageChops.lighter(red, ImageChops.lighter(green, blue))
    return most.tobytes()
