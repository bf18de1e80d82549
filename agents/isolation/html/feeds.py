"""RSS and Atom, as a list of entries."""

import html
import re
from urllib.parse import urljoin

from lxml import etree

from agents.isolation.html.charsets import without_controls

SUMMARY_LENGTH = 1_000


def read_feed(text: str, url: str) -> tuple[str, str]:
    parser = etree.XMLParser(recover=True, resolve_entities=False, encoding="utf-8")
    root = etree.fromstring(without_controls(text).strip().encode(), parser)
    if root is None:
        return "", ""
    entries = [_entry(each, url) for each in root.iter("{*}item", "{*}entry")]
    return _field(next(root.iter("{*}channel"), root), "title"), "\n\n".join(entries)


def _entry(entry: etree._Element, url: str) -> str:
    summary = _field(entry, "description", "summary", "content", "encoded")
    parts = [
        f"## {_field(entry, 'title')}",
        _link(entry, url),
        _field(entry, "pubDate", "published", "updated", "date"),
        summary[:SUMMARY_LENGTH] + ("…" if len(summary) > SUMMARY_LENGTH else ""),
    ]
    return "\n".join(filter(None, parts))


def _link(entry: etree._Element, url: str) -> str:
    links = [each for each in entry.findall("{*}link") if each.get("rel", "alternate") == "alternate"]
    try:
        return urljoin(url, (links[0].get("href") or links[0].text or "").strip()) if links else ""
    except ValueError:
        return ""


def _field(parent: etree._Element, *names: str) -> str:
    """The first of these that has text, without the HTML that it may hold."""
    for name in names:
        for element in parent.findall(f"{{*}}{name}"):
            plain = html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", " ".join(element.itertext())))
            if plain.strip():
                return " ".join(plain.split())
    return ""
