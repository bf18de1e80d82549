"""Markdown as spans of styled text. A service gets the styles beside the text, so nothing needs escaping."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

Style = Literal["bold", "italic", "strike", "code", "block"]

STYLES: dict[str, Style] = {"strong": "bold", "heading": "bold", "th": "bold", "em": "italic", "s": "strike"}
MAX_STYLED = 90  # Telegram ignores a message's entities past 100
MAX_LINK_LENGTH = 2_000
WEB = ("http://", "https://")


@dataclass(frozen=True)
class Span:
    text: str
    styles: frozenset[Style] = frozenset()
    link: str = ""
    path: str = ""  # of the file that it links to
    is_image: bool = False


def units(text: str) -> int:
    """Its length as the services count it, in UTF-16."""
    return len(text.encode("utf-16-le")) // 2


def spans_of(markdown: str) -> list[Span]:
    spans = [each for each in _joined(tree_of(markdown).children, Span(""), "\n\n") if each.text]
    return spans if any(each.text.strip() for each in spans) else [Span(markdown)]


def spans_in(node: "Node") -> list[Span]:
    return [each for each in _spans(node, Span(""), "") if each.text]


def paths_in(markdown: str) -> list[str]:
    """Return the targets of its links and images that are not web addresses."""
    return paths_under(tree_of(markdown))


def paths_under(tree: "Node") -> list[str]:
    return [path for each in tree.walk() if each.type in ("link", "image") and (path := _path(each))]


def _path(node: "Node") -> str:
    target = unquote(_target(node)).removeprefix("sandbox:")
    is_citation = target.startswith("/collections/") or re.search(r"#(?:page=|L)\d[-L\d]*$", target)
    return "" if ":" in target or target.startswith("#") or is_citation else target


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default", {"html": False})


def tree_of(markdown: str) -> "Node":
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(_parser().parse(markdown))


def _target(node: "Node") -> str:
    return str(node.attrs.get("href") or node.attrs.get("src") or "")


def _joined(nodes: Iterable["Node"], look: Span, between: str, indent: str = "") -> Iterator[Span]:
    for index, node in enumerate(nodes):
        yield Span(between if index else "")
        yield from _spans(node, look, indent)


def _spans(node: "Node", look: Span, indent: str) -> Iterator[Span]:
    """`look` has the styles and the link of the nodes above."""
    match node.type:
        case "text":
            yield replace(look, text=node.content)
        case "softbreak" | "hardbreak":
            yield Span(f"\n{indent}")
        case "code_inline":
            yield replace(look, text=node.content, styles=frozenset(["code"]))
        case "fence" | "code_block":
            yield Span(node.content.removesuffix("\n"), frozenset(["block"]))
        case "hr":
            yield Span("\N{EM DASH}" * 3)
        case "link" if node.markup == "autolink" and not _target(node).lower().startswith(WEB):
            yield replace(look, text=f"<{node.children[0].content}>")  # as in Ann <ann@example.com>
        case "link" | "image":
            target = _target(node)
            is_web = target.lower().startswith(WEB) and len(target) <= MAX_LINK_LENGTH
            look = replace(look, link=target if is_web else look.link, path=_path(node))
            look = replace(look, is_image=node.type == "image")
            yield from _joined(node.children, look, "") if node.children else [replace(look, text=target)]
        case "bullet_list" | "ordered_list":
            for index, item in enumerate(node.children):
                mark = f"{item.info}{item.markup}" if node.type == "ordered_list" else "•"
                yield Span((f"\n{indent}" if index else "") + f"{mark} ")
                yield from _joined(item.children, look, f"\n{indent}    ", f"{indent}    ")
        case "blockquote":
            yield Span("> ")
            yield from _joined(node.children, look, f"\n{indent}> ", f"{indent}> ")
        case "table" | "thead" | "tbody" | "tr":
            yield from _joined(node.children, look, " | " if node.type == "tr" else "\n")
        case _:
            styles = look.styles | {STYLES[node.type]} if node.type in STYLES else look.styles
            yield from _joined(node.children, replace(look, styles=styles), "", indent)


def split(spans: Iterable[Span], length: int) -> list[list[Span]]:
    """Return messages of at most this length, broken between lines or words where that is possible."""
    messages, room, styled = [list[Span]()], length, 0
    for span in spans:
        rest, marks = span.text, len(span.styles) + bool(span.link)
        while rest:
            fits = (
                0 if styled + marks > MAX_STYLED else _fitting(rest, room, may_break_word=room > length / 2)
            )
            if fits:
                messages[-1].append(replace(span, text=rest[:fits]))
            rest, room, styled = rest[fits:], room - units(rest[:fits]), styled + marks
            if rest:
                messages.append([])
                room, styled = length, 0
    return [each for each in messages if any(span.text.strip() for span in each)]


def _fitting(text: str, room: int, may_break_word: bool) -> int:
    start = text[:room].encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
    if len(start) == len(text):
        return len(text)
    least = len(start) // 2 if may_break_word else 0
    return start.rfind("\n", least) + 1 or start.rfind(" ", least) + 1 or len(start) * may_break_word
