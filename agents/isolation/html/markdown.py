"""All the text of an HTML element, with its headings, lists, tables, code and links."""

import re

from lxml import html

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = (
    "p",
    "div",
    "dt",
    "dd",
    "tr",
    "br",
    "hr",
    "section",
    "article",
    "blockquote",
    "caption",
    "figcaption",
)
MARKS = {
    **dict.fromkeys(BLOCKS, ("\n", "\n")),
    **dict.fromkeys(("td", "th"), ("", " | ")),
    **{tag: (f"\n{'#' * int(tag[1])} ", "\n") for tag in HEADINGS},
    **dict.fromkeys(("del", "s"), ("~~", "~~")),
    "li": ("\n- ", "\n"),
    "pre": ("\n```\n", "\n```\n"),
    "sup": ("^", ""),
}


def as_markdown(root: html.HtmlElement) -> str:
    """Return the element as Markdown. This modifies the element."""
    for piece in root.xpath(".//text()[not(ancestor::pre)]"):
        setattr(piece.getparent(), "tail" if piece.is_tail else "text", re.sub(r"\s+", " ", piece))
    for element in root.iter("a", *MARKS):
        before, after = _marks(element)
        element.text, element.tail = before + (element.text or ""), after + (element.tail or "")
    pieces = root.text_content().split("\n```\n")
    return "\n```\n".join(each.strip("\n") if odd % 2 else _tidied(each) for odd, each in enumerate(pieces))


def _marks(element: html.HtmlElement) -> tuple[str, str]:
    if element.tag == "a":
        return ("[", f"]({element.get('href')})") if element.text_content().strip() else ("", "")
    if next(element.iterancestors("pre"), None) is not None:
        return "", "\n" if element.tag in ("br", "div") else ""
    if element.tag in ("p", "div", "br") and _is_in_a_line(element):
        return "", " "
    return MARKS[element.tag]


def _is_in_a_line(element: html.HtmlElement) -> bool:
    """Whether it is in a list item or a small table cell, whose content should stay on one line."""
    parent = element.getparent()
    return parent is not None and parent.tag in ("td", "th", "li") and len(parent) < 4


def _tidied(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(line.removesuffix(" |") for line in lines if line.strip(" |-"))
