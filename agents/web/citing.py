"""Telling the links in a brief that were really opened from those that were not."""

from collections.abc import Container
from urllib.parse import unquote

from jobs.addresses import LINK, TAIL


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
