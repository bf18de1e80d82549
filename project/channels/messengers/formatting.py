"""Spans of styled text, in the shapes that the services' APIs take."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from jobs.text.markup import Span, units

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
            "elements": list(map(_element, group)),
        }
        for is_block, group in groupby(spans, lambda span: "block" in span.styles)
    ]
    return {"type": "rich_text", "elements": parts}


def _element(span: Span) -> Json:
    style = dict.fromkeys(sorted(span.styles - {"block"}), True)
    kind = {"type": "link", "url": span.link} if span.link else {"type": "text"}
    return kind | {"text": span.text} | ({"style": style} if style else {})
