"""Markdown as spans of styled text. A service gets the styles beside the text, so nothing needs escaping."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

from jobs.text.addresses import LINK, parse, readings

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

Style = Literal["bold", "italic", "strike", "code", "block"]

STYLES: dict[str, Style] = {"strong": "bold", "heading": "bold", "th": "bold", "em": "italic", "s": "strike"}
MAX_STYLED = 90  # Telegram ignores a message's entities past 100
MAX_LINK_LENGTH = 2_000
WEB = ("http://", "https://")
# Telegram refuses a whole message for a link to a host with no dot, such as localhost.
LINKABLE = re.compile(r"https?://(?:[^/?#@]*@)?[^/?#@]*[.\]][^/?#@]*(?:[/?#]|$)", re.IGNORECASE)
SCHEME = re.compile(r"(?!sandbox:|data:)[a-z][a-z\d+.-]*:", re.IGNORECASE)
MAILBOX = r"(?<![\w.+/:@-])[\w.+-]{1,64}@(?:[a-z\d-]{1,63}\.){1,8}[a-z]{2,24}(?![\w@-]|[:.]\w)"
ADDRESS = re.compile(rf"{LINK.pattern}|(?P<mailbox>(?a:{MAILBOX}))", re.IGNORECASE)
FRAGMENT = re.compile(r"(?<=.)#(?![^#]*\.[A-Za-z]\w*$)[^#]*$")  # C#/notes.md has none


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


def file_in(target: str) -> str:
    """The path that a link's target names, without any place within the file."""
    return unquote(FRAGMENT.sub("", target)).removeprefix("sandbox:")


def _path(node: "Node") -> str:
    path = file_in(target := _target(node))
    is_citation = path.startswith("/collections/") or re.search(r"#(?:page=|L)\d[-L\d]*$", target)
    return "" if ":" in path or path.startswith("#") or is_citation else path


def linked(text: str) -> Iterator[tuple[str, str]]:
    """Cut a text into pieces, each with where it leads if it is a web or mail address, or else with ""."""
    done = 0
    for found in ADDRESS.finditer(text):
        if len(found[0]) > MAX_LINK_LENGTH:
            continue
        shorter = list(readings(found[0]))
        address = next((each for each in shorter if each.endswith("_")), shorter[-1])  # as an id may
        if found["mailbox"] or parse(address):
            if found.start() > done:
                yield text[done : found.start()], ""
            yield address, f"mailto:{address}" if found["mailbox"] else address
            done = found.start() + len(address)
    if text[done:]:
        yield text[done:], ""


@cache
def _parser() -> "MarkdownIt":
    from jobs.text.dialect import Dialect

    return Dialect()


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
            yield from _link(node, look)
        case "bullet_list" | "ordered_list":
            for index, item in enumerate(node.children):
                mark = "•" if item.markup in "-*" else f"{item.info}{item.markup}"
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


def _link(node: "Node", look: Span) -> Iterator[Span]:
    """An address that not every service can link to, such as mailto: or tel:, follows its label."""
    target = _target(node)
    is_web = LINKABLE.match(target) and len(target) <= MAX_LINK_LENGTH
    own = replace(look, link=target if is_web else look.link, path=_path(node), is_image=node.type == "image")
    label = list(_joined(node.children, own, "")) or [replace(own, text=target)]
    yield from label
    if SCHEME.match(target) and not is_web:
        address = target if target.lower().startswith(WEB) else re.sub("^(mailto|tel):", "", unquote(target))
        if address not in "".join(span.text for span in label):
            yield replace(look, text=f" ({address})")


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
