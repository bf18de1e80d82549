"""What a Word file has beside its body: headers, footers and comments."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

ANCHOR_LENGTH = 100


def with_margins(body: str, package: ZipFile) -> str:
    parts = [*_margins(package, "header"), body.strip(), *_margins(package, "footer"), *_comments(package)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _margins(package: ZipFile, kind: str) -> list[str]:
    """Each section has its own, which are often the same. A bare page number says nothing."""
    names = sorted(each for each in package.namelist() if re.fullmatch(rf"word/{kind}\d*\.xml", each))
    texts = dict.fromkeys(_text(fromstring(package.read(each))) for each in names)
    return [f"[Page {kind}: {each}]" for each in texts if not re.fullmatch(r"\d{0,3}", each)]


def _comments(package: ZipFile) -> Iterator[str]:
    if not {"word/comments.xml", "word/document.xml"} <= set(package.namelist()):
        return
    anchors = _anchors(fromstring(package.read("word/document.xml")))
    for comment in fromstring(package.read("word/comments.xml")):
        author, day = _attribute(comment, "author"), _attribute(comment, "date")[:10]
        anchor = anchors.get(_attribute(comment, "id"), "").strip()
        about = ["Comment", author and f"by {author}", day and f"({day})", anchor and f'on "{anchor}"']
        if text := _text(comment):
            yield f"[{' '.join(filter(None, about))}: {text}]"


def _anchors(document: Element) -> dict[str, str]:
    """Return the start of the words that each comment is about."""
    anchors, begun = dict[str, str](), set[str]()
    for element in document.iter():
        if (name := _name(element)) == "commentRangeStart":
            begun.add(_attribute(element, "id"))
        elif name == "commentRangeEnd":
            begun.discard(_attribute(element, "id"))
        elif name in ("t", "p"):
            for each in begun:
                anchors[each] = (anchors.get(each, "") + (element.text or " "))[:ANCHOR_LENGTH]
    return anchors


def _text(element: Element) -> str:
    return " ".join("".join(_pieces(element)).split())


def _pieces(element: Element) -> Iterator[str]:
    if (name := _name(element)) == "t":
        yield element.text or ""
    elif name != "Fallback":  # a second copy of a text box, for older programs
        yield " " * (name in ("p", "tab", "ptab", "br"))
        for each in element:
            yield from _pieces(each)


def _name(element: Element) -> str:
    """Without its namespace, which differs between the format's two editions."""
    return element.tag.rpartition("}")[2]


def _attribute(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")
