"""Telling the links in a brief that were really opened from those that were not."""

import re
from urllib.parse import unquote

LETTER = r"""[^\s<>()\[\]"`|\u2014\u201d\u3001\u3002\uff08\uff09\uff0c\uff1b]"""
LINK = re.compile(rf"https?://(?:\[[\da-f:.]+\])?(?:{LETTER}|\({LETTER}*\)|\[{LETTER}*\])*", re.IGNORECASE)


def links_in(text: str) -> list[str]:
    """Each page once, in the order of the text."""
    links: dict[str, str] = {}
    for found in LINK.findall(text):
        link = found.rstrip(".,;:!?*'")
        if not link.endswith("//"):
            links.setdefault(page_of(link), link)
    return list(links.values())


def page_of(url: str) -> str:
    """The same for the ways of writing one page's address."""
    host, _, path = url.strip().partition("#")[0].partition("://")[2].partition("/")
    return f"{host.lower()}/{unquote(path)}".rstrip("/.")
