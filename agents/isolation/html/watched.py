"""A reader's program for a watched feed or page.

It takes a line of JSON and then a download on standard input, and writes what it finds as JSON.
"""

import difflib
import html
import json
import re
import sys
from typing import Any

from agents.isolation.html.extractor import FEED, decoded, is_binary, read
from agents.isolation.refusal import refuse

MAX_PAGE_LENGTH = 500_000
CORRECT_IT = "Correct it in the task's watch, which the console has on the task's Watch tab"
LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*(?:\([^()\s]*\)[^()\s]*)*\)")


class Line(str):
    """Equal to another that reads the same. A link's address often holds a token that changes."""

    @property
    def words(self) -> str:
        return " ".join(LINK.sub(r"\1", self).split())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Line) and self.words == other.words

    def __hash__(self) -> int:
        return hash(self.words)


def main(what: str, url: str, content_type: str, charset: str) -> None:
    asked = json.loads(sys.stdin.buffer.readline())
    text, cut_short = decoded(sys.stdin.buffer.read(), charset)
    if is_binary(text):
        refuse(f"is not text ({content_type})")
    if what == "feed":
        json.dump(_feed(text, url, cut_short), sys.stdout)
    elif cut_short:
        refuse("is larger than 5 MB")
    else:
        json.dump(_page(text, url, content_type, **asked), sys.stdout)


def _feed(text: str, url: str, cut_short: bool) -> list[dict[str, Any]]:
    from agents.isolation.html.feeds import date_of, entries_of, parsed

    if not FEED.match(text[:4096]):
        refuse("is not an RSS or Atom feed")
    if (feed := parsed(text, url)).bozo and not feed.entries:
        refuse("is a damaged feed")
    dates = [date for each in feed.entries if (date := date_of(each))]
    if cut_short and dates and dates[0] < dates[-1]:
        refuse("is larger than 5 MB, and has its newest entries last")
    return entries_of(feed)


def _page(
    markup: str, url: str, content_type: str, select: str | None, ignore: list[str], before: str | None
) -> dict[str, str]:
    text = _selected(markup, url, select) if select else _readable(markup, url, content_type)
    patterns = list(map(re.compile, ignore))
    lines = [
        line
        for line in map(Line, text.split("\n"))
        if (words := line.words) and not any(each.search(words) for each in patterns)
    ]
    if not lines:
        refuse("has no line that `ignore` leaves")
    if len(text := "\n".join(lines)) > MAX_PAGE_LENGTH:
        refuse(f"has more than {MAX_PAGE_LENGTH:,} characters of text. Pick a part with `select`")
    old = lines if before is None else list(map(Line, before.split("\n")))
    return {"text": text, "diff": "\n".join(list(difflib.unified_diff(old, lines, n=2, lineterm=""))[2:])}


def _readable(markup: str, url: str, content_type: str) -> str:
    found = read(markup, url, content_type)
    if found.refresh:
        refuse("only forwards to another page")
    if found.needs_scripts and not found.text.strip():
        refuse("has no readable text without JavaScript")
    if not found.text.strip():
        refuse("has no readable text")
    return found.text


def _selected(markup: str, url: str, select: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    from agents.isolation.html.pages import read_letter

    if not (nodes := LexborHTMLParser(markup).css(select)):
        refuse(f"has nothing that the selector {select!r} picks. {CORRECT_IT}")
    # Outside a table, a row's cells would run together.
    parts = (
        f"<table>{each.html}</table>" if each.tag == "tr" else f"<div>{each.html}</div>" for each in nodes
    )
    if not (text := read_letter(f'<base href="{html.escape(url)}"><body>{"".join(parts)}')).strip():
        refuse(f"has no text in what the selector {select!r} picks. {CORRECT_IT}")
    return text
