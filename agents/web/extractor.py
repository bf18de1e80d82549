"""A program: `extractor.py URL CHARSET` reads HTML, and writes its title and main text as JSON."""

import contextlib
import json
import resource
import sys

import trafilatura

LIMITS = {resource.RLIMIT_CPU: 20, resource.RLIMIT_AS: 2**31}


def extract(body: bytes, url: str, charset: str) -> tuple[str, str]:
    try:
        html: str | bytes = body.decode(charset)
    except (LookupError, UnicodeError):
        html = body  # trafilatura works out the encoding
    tree = trafilatura.load_html(html)
    if tree is None:  # a fragment, which browsers show all the same
        tree = trafilatura.load_html(b"<html><body>%s</body></html>" % body)
    if tree is None:
        return "", ""
    title = " ".join((tree.findtext(".//title") or "").split())
    text = trafilatura.extract(
        tree, url=url, output_format="markdown", include_links=True, include_comments=False
    )
    return title[:300], text or ""


if __name__ == "__main__":
    for kind, limit in LIMITS.items():
        with contextlib.suppress(ValueError):  # macOS cannot limit memory
            resource.setrlimit(kind, (limit, limit))
    json.dump(extract(sys.stdin.buffer.read(), *sys.argv[1:]), sys.stdout)
