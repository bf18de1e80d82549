"""RSS and Atom, as a list of entries."""

import io
from typing import Any

import feedparser
from selectolax.lexbor import LexborHTMLParser

from agents.isolation.html.types import Extract

SUMMARY_LENGTH = 1_000


def read_feed(text: str, url: str) -> Extract:
    feed = parsed(text, url)
    return Extract("\n\n".join(map(_as_text, feed.entries)) or text, _words(feed.feed, "title"))


def parsed(text: str, url: str) -> Any:
    headers = {"content-location": url, "content-type": "application/xml; charset=utf-8"}
    # As a file, since feedparser would take a string for a path or an address.
    return feedparser.parse(io.BytesIO(text.strip().encode(errors="replace")), response_headers=headers)


def entries_of(feed: Any) -> list[dict[str, Any]]:
    """Oldest first. A feed without dates is taken to begin with its newest."""
    dated = [(date_of(each), each) for each in reversed(feed.entries)]
    if all(date for date, _ in dated):
        dated.sort(key=lambda each: each[0])
    return [{name: value for name, value in _fields(each).items() if value} for _, each in dated]


def date_of(entry: Any) -> Any:
    return entry.get("published_parsed") or entry.get("updated_parsed")


def _fields(entry: Any) -> dict[str, Any]:
    summary = _words(entry, "summary")
    files = [
        each.get("href") or each.get("url")
        for each in [*entry.get("enclosures", []), *entry.get("media_content", [])]
    ]
    return {
        "id": entry.get("id"),
        "title": _words(entry, "title"),
        "link": entry.get("link"),
        "enclosures": [each for each in dict.fromkeys(files) if each],
        "published": entry.get("published") or entry.get("updated"),
        "summary": summary[:SUMMARY_LENGTH] + ("…" if len(summary) > SUMMARY_LENGTH else ""),
    }


def _as_text(entry: Any) -> str:
    fields = _fields(entry)
    files = [f"File: {each}" for each in fields["enclosures"]]
    parts = [f"## {fields['title']}", fields["link"], *files, fields["published"], fields["summary"]]
    return "\n".join(filter(None, parts))


def _words(holder: Any, name: str) -> str:
    text = holder.get(name, "")
    if "html" in holder.get(f"{name}_detail", {}).get("type", "text/html"):
        text = LexborHTMLParser(text).text(separator=" ")
    return " ".join(text.split())
