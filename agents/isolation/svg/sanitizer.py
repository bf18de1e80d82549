"""From the text of an SVG to a tree with no scripts and no references to anything outside it."""

import copy
import re
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring, tostring

from py_svg_hush import filter_svg

SVG = "http://www.w3.org/2000/svg"
XLINK = "http://www.w3.org/1999/xlink"
MAX_ELEMENTS, MAX_DEPTH = 20_000, 100
# svg-hush drops these, or some of them, and drawings change. An href has to pass the test below.
HARMLESS = {"href", "id", "paint-order", "pathLength", "{http://www.w3.org/XML/1998/namespace}space"}
# Not an SVG in a data: URL, which could refer to files in its turn.
INSIDE = r"#|data:image/(?:png|jpeg|gif|webp);base64,(?:iVBORw0KGg|/9j/|R0lGOD|UklGR)"
OUTSIDE = re.compile(
    rf"""@import(?:"[^"]*"|'[^']*'|\([^)]*\)|[^;])*;?|(?:url\((?!\s*["']?(?:{INSIDE}))|(?:image-set|image|src)\()[^)]*\)?""",
    re.IGNORECASE,
)


class Unusable(Exception):
    """The SVG cannot be parsed, made safe or rendered. The message says why."""


def parse(text: str) -> Element:
    if "<!ENTITY" in text:
        raise Unusable("It declares entities, which are not allowed. Write their text in place.")
    text = text.strip()
    if "xmlns:xlink" not in text:
        text = text.replace("xlink:href=", "href=")
    try:
        root = fromstring(text, XMLParser(target=TreeBuilder(), encoding="utf-8"))
    except ParseError as error:
        line, column = error.position
        near = "".join(text.split("\n")[line - 1 : line])[max(0, column - 40) : column + 40]
        raise Unusable(f"It is not well-formed XML: {error}, near {near!r}.") from None
    _require_modest(root)
    for element in root.iter():
        element.tag = element.tag.removeprefix(f"{{{SVG}}}")
        if href := element.attrib.pop(f"{{{XLINK}}}href", None):
            element.attrib.setdefault("href", href)
    if root.tag != "svg":
        raise Unusable(f"Its root element is <{root.tag}>, and must be <svg>.")
    return root


def _require_modest(root: Element) -> None:
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for parent in level for child in parent]
    if level or sum(1 for _ in root.iter()) > MAX_ELEMENTS:
        raise Unusable(f"It may have {MAX_ELEMENTS:,} elements at most, nested {MAX_DEPTH} deep.")


def as_text(root: Element) -> str:
    named = Element("svg", {"xmlns": SVG, **root.attrib})
    named.text = root.text
    named.extend(root)
    return tostring(named, encoding="unicode")


def clean(root: Element) -> list[str]:
    """Remove everything unsafe from the tree, and return a list of what was removed."""
    allowed = _allowed(root)
    removed = _prune(root, allowed)
    for element in root.iter():
        removed += _clean_attributes(element, allowed[element])
        if element.tag == "style":
            css, element[:] = "".join(element.itertext()), []
            element.text = _inside_only(css, removed)
    return list(dict.fromkeys(each[:80] for each in removed))


def _allowed(root: Element) -> dict[Element, set[str]]:
    """What svg-hush would keep. Its own output will not do: it puts spaces into text, and garbles CSS."""
    numbered, elements = copy.deepcopy(root), list(root.iter())
    for number, element in enumerate(numbered.iter()):
        element.set("id", str(number))
    try:
        kept = fromstring(filter_svg(as_text(numbered).encode(), {"image": ["png", "jpeg", "gif", "webp"]}))
    except (ValueError, ParseError) as error:
        raise Unusable(f"It could not be made safe: {error}") from None
    return {elements[int(each.attrib["id"])]: {*each.attrib, *HARMLESS} for each in kept.iter()}


def _prune(parent: Element, allowed: dict[Element, set[str]]) -> list[str]:
    removed, kept = [], list[Element]()
    for child in parent:
        if child in allowed and "{" not in child.tag and not _animates_a_reference(child, allowed[child]):
            kept.append(child)
            removed += _prune(child, allowed)
            continue
        removed.append(f"<{child.tag.rpartition('}')[2]}>")
        if kept:
            kept[-1].tail = (kept[-1].tail or "") + (child.tail or "")
        else:
            parent.text = (parent.text or "") + (child.tail or "")
    parent[:] = kept
    return removed


def _animates_a_reference(element: Element, allowed: set[str]) -> bool:
    target = element.get("attributeName")
    return target is not None and ("attributeName" not in allowed or "href" in target)


def _clean_attributes(element: Element, allowed: set[str]) -> list[str]:
    removed = []
    for name, value in list(element.attrib.items()):
        if name not in allowed or (name == "href" and not re.match(INSIDE, value)):
            del element.attrib[name]
            removed.append(f'{name.rpartition("}")[2]}="{value}"')
        elif not name.startswith(("aria-", "data-")):
            element.set(name, _inside_only(value, removed))
    return removed


def _inside_only(css: str, removed: list[str]) -> str:
    css = css.replace("\\", "")  # an escape could spell url
    removed += OUTSIDE.findall(css)
    return OUTSIDE.sub(lambda found: " " if found[0].startswith("@") else " none ", css)
