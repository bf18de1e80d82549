"""Telling the links in a brief that were really opened from those that were not."""

import re
from collections.abc import Container
from urllib.parse import unquote

PUNCTUATION = r"«»\u2014\u201c-\u201e\u2039\u203a\u3001\u3002\u3008-\u3011\uff08\uff09\uff0c\uff1b"
LETTER = rf"""[^\s<>()\[\]"`|{PUNCTUATION}]"""
BRACKETED = rf"\({LETTER}*\)|\[{LETTER}*\](?!\()"
LINK = re.compile(rf"https?://(?:\[[\da-f:.]+\])?(?:{LETTER}|{BRACKETED})*", re.IGNORECASE)
# Punctuation, emphasis, a possessive or a footnote's mark.
TAIL = re.compile(r"(?:[.,;:!?*_~'…\u2018\u2019]|['\u2019]s|\[\^?\d[\d,-]*\])\Z")


def links_in(text: str, opened: Container[str] = ()) -> list[str]:
    """Each page once, in the order of the text. An address that was opened may really have such a tail."""
    links: dict[str, str] = {}
    for link in LINK.findall(text):
        while (tail := TAIL.search(link)) and (tail[0] == "." or page_of(link) not in opened):
            link = link[: tail.start()]
        if not link.endswith("//"):
            links.setdefault(page_of(link), link)
    return list(links.values())


def page_of(url: str) -> str:
    """The same for the ways of writing one page's address."""
    host, _, path = url.strip().partition("#")[0].partition("://")[2].partition("/")
    return f"{host.lower()}/{unquote(path)}".rstrip("/.")
