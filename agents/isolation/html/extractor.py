"""A reader's program. It takes a download on standard input, and writes its title and text as JSON."""

import json
import re
import sys
import zlib

from w3lib.encoding import html_to_unicode

from agents.isolation.html.types import Extract
from agents.isolation.refusal import refuse
from jobs.text.encodings import encoding_of
from jobs.text.formats import is_json

MAX_BYTES = 5_000_000
PROLOGUE = r"\s*(?:(?:<\?.*?\?>|<!--.*?-->)\s*)*+"
FEED = re.compile(PROLOGUE + r"<(?:rss|feed|rdf:RDF)\b", re.DOTALL)
HTML = re.compile(PROLOGUE + r"<(?:!doctype html|html|head|body)\b", re.DOTALL | re.IGNORECASE)
TAG = re.compile(r"<(?:/[a-z]|[a-z]\w*[\s/>])", re.IGNORECASE)


def main(url: str, content_type: str, charset: str) -> None:
    text, cut_short = decoded(sys.stdin.buffer.read(), charset)
    if is_binary(text):
        refuse(f"is not text, a PDF, an Office file, or an image of under 3.75 MB ({content_type})")
    found = read(text, url, content_type)
    if not (found.text.strip() or found.refresh or found.needs_scripts):
        refuse("has no readable text" if text.strip() else "is empty")
    found.title, found.cut_short = " ".join(found.title.split())[:300], cut_short
    if found.is_html:
        from agents.isolation.html.articles import mark_article

        mark_article(found, text)
    json.dump(vars(found), sys.stdout)


def decoded(download: bytes, charset: str) -> tuple[str, bool]:
    """Return the text, and whether it is cut short."""
    body = _unpacked(download)
    _, text = html_to_unicode(f"charset={charset}", body[:MAX_BYTES], auto_detect_fun=encoding_of)
    return text, len(body) > MAX_BYTES


def is_binary(text: str) -> bool:
    return "\0" in text[:2048]


def _unpacked(body: bytes) -> bytes:
    """A .gz file, or a page that is compressed with no header to say so."""
    try:
        return zlib.decompressobj(wbits=31).decompress(body, MAX_BYTES + 1) or body
    except zlib.error:
        return body


def read(text: str, url: str, content_type: str) -> Extract:
    """Choose a parser by the content, not its stated type. Each is imported late, being slow to load."""
    start = text[:4096]
    if start.lstrip().startswith(("{", "[")) and is_json(text):
        return Extract(text.strip())
    if FEED.match(start):
        from agents.isolation.html.feeds import read_feed

        return read_feed(text, url)
    if HTML.match(start) or ("html" in content_type and TAG.search(text)):
        from agents.isolation.html.pages import read_page

        return read_page(text, url)
    return Extract(text.strip())
