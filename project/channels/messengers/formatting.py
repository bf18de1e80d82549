"""Spans of styled text, in the shapes that the services' APIs take."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from jobs.text.markup import Span, linked, units

Json = dict[str, Any]

ENTITIES = {"bold": "bold", "italic": "italic", "strike": "strikethrough", "code": "code", "block": "pre"}


def entities(spans: Sequence[Span]) -> Iterator[Json]:
    """Telegram's: each gives a style or a link to a stretch of the message's text."""
    offset = 0
    for span in spans:
        stretch = {"offset": offset, "length": units(span.text)}
        yield from ({"type": ENTITIES[style], **stretch} for style in sorted(span.styles))
        if span.link:
            yield {"type": "text_link", "url": span.link, **stretch}
        offset += stretch["length"]


def rich_text(spans: Sequence[Span]) -> Json:
    """Slack's block."""
    parts = [
        {
            "type": "rich_text_preformatted" if is_block else "rich_text_section",
            "elements": [element for span in group for element in _elements(span)],
        }
        for is_block, group in groupby(spans, lambda span: "block" in span.styles)
    ]
    return {"type": "rich_text", "elements": parts}


def _elements(span: Span) -> Iterator[Json]:
    """Slack does not look for addresses in a block's text."""
    style = dict.fromkeys(sorted(span.styles - {"block"}), True)
    is_whole = span.link or span.styles & {"code", "block"}
    for text, link in [(span.text, span.link)] if is_whole else linked(span.text):
        kind = {"type": "link", "url": link} if link else {"type": "text"}
        yield kind | {"text": text} | ({"style": style} if style else {})
