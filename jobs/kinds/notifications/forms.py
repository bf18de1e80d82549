"""Spans of styled text, written out in each form that a service may take.

No text of a model's or a stranger's is passed on as markup, so it cannot load an image or mention everyone.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote

from jobs.text.markup import Span, Style, linked

Form = Callable[[Iterable[Span]], str]

BREAK = "\N{ZERO WIDTH SPACE}"  # parts what a service would take for markup, and is not seen
# The first character of a mention of many people, in any service's spelling, or of an image in Markdown.
ACTIVE = re.compile(
    r"(?<=<)@|@(?=everyone|here\b)|(?<![^\W_])@(?=[*_]*(?:channel|all|room|stream|topic|online)(?![^\W_]))"
    r"|<(?=!(?:channel|here|everyone|group|subteam)|users/|at\b)|!(?=\[)",
    re.IGNORECASE,
)
# First comes what stays as it is: a web address, the brackets of a defanged one, and snake_case.
MARKDOWN = re.compile(
    r"(https?://[\w./?=&%#:~+-]+|\[[.:]\](?![(:\[])|(?<=[^\W_])_(?=[^\W_]))|[\\`*_~\[\]<]|&(?=#?\w+;)"
)
MARKS: dict[Style, str] = {"bold": "**", "italic": "*", "strike": "~~"}
SLACK_MARKS: dict[Style, str] = {"bold": "*", "italic": "_", "strike": "~"}
SLACK_STYLED = re.compile(r"(?<![^\W_])([*_~])\S{1,200}\1(?![^\W_])")
TAGS: dict[Style, str] = {"code": "code", "block": "pre", "bold": "b", "italic": "i", "strike": "s"}


def unstyled(spans: Iterable[Span]) -> str:
    """A link's address follows its label."""
    labels = [
        (link, "".join(each.text for each in group)) for link, group in groupby(spans, lambda s: s.link)
    ]
    return "".join(label if link in ("", label) else f"{label} ({link})" for link, label in labels)


def calmed(text: str) -> str:
    return ACTIVE.sub(rf"\g<0>{BREAK}", text)


def as_text(spans: Iterable[Span]) -> str:
    return calmed(unstyled(spans))


def as_markdown(spans: Iterable[Span]) -> str:
    def escape(text: str) -> str:
        return MARKDOWN.sub(lambda found: found[1] or f"\\{found[0]}", text)

    return calmed(_marked(spans, MARKS, escape, str, lambda label, link: f"[{label}]({link})"))


def as_mrkdwn(spans: Iterable[Span]) -> str:
    """Slack's form, in which only &, < and > can be escaped. A word such as __init__ is safe only as code."""

    def escape(text: str) -> str:
        return html.escape(text, quote=False)

    def protect(word: re.Match[str]) -> str:
        return f"`{word[0]}`" if SLACK_STYLED.search(word[0]) and not re.search("`|://", word[0]) else word[0]

    def escape_words(text: str) -> str:
        return re.sub(r"\S+", protect, escape(text))

    return calmed(
        _marked(spans, SLACK_MARKS, escape_words, escape, lambda label, link: f"<{escape(link)}|{label}>")
    )


def _marked(
    spans: Iterable[Span],
    marks: dict[Style, str],
    escape: Callable[[str], str],
    escape_code: Callable[[str], str],
    link: Callable[[str, str], str],
) -> str:
    written = [""]
    for span in merged(spans):
        if "block" in span.styles:
            code = escape_code(span.text).replace("``", f"`{BREAK}`{BREAK}")
            written.append(("" if written[-1][-1:] in ("", "\n") else "\n") + f"```\n{code}\n```")
            continue
        if not (words := span.text.strip()):
            written.append(span.text)
            continue
        is_code = "code" in span.styles and not re.search("[`|]", words)  # either could end it early
        text = f"`{escape_code(words)}`" if is_code else escape(words)
        if span.link not in ("", words):
            text = link(text, quote(span.link, safe="%/:?#=&+,;@!$'*~"))
        for style, mark in marks.items():
            text = f"{mark}{text}{mark}" if style in span.styles else text
        written.append(span.text.replace(words, text, 1))  # a mark works only next to a word
    return "".join(written)


def merged(spans: Iterable[Span]) -> Iterator[Span]:
    """Join the neighbours that look alike."""
    for look, alike in groupby(spans, lambda span: Span("", span.styles, span.link)):
        yield replace(look, text="".join(each.text for each in alike))


def as_html(spans: Iterable[Span]) -> str:
    return "".join(map(_element, spans))


def as_mail_html(spans: Iterable[Span]) -> str:
    """Apprise makes a mail's plain part by dropping the tags, so each link's address follows it, hidden."""
    written = []
    for link, group in groupby(spans, lambda span: span.link):
        written.append(as_html(label := list(group)))
        if link not in ("", "".join(each.text for each in label)) and not link.startswith("cid:"):
            written.append(f'<span style="display:none;mso-hide:all"> ({html.escape(link)})</span>')
    return "".join(written)


def as_chat_html(spans: Iterable[Span]) -> str:
    return as_html(replace(span, text=calmed(span.text)) for span in merged(spans))


def _element(span: Span) -> str:
    if span.is_image and span.link.startswith("cid:"):
        return f'<img src="{html.escape(span.link)}" alt="{html.escape(span.text)}" style="max-width:100%">'
    if span.link or span.styles & {"code", "block"}:
        text = html.escape(span.text, quote=False)
    else:
        text = _linked(span.text)
    if "block" not in span.styles:
        text = re.sub("(?<=[\n ]) ", "\xa0", text).replace("\n", "<br>")
    for style, tag in TAGS.items():
        text = f"<{tag}>{text}</{tag}>" if style in span.styles else text
    return _anchor(span.link, text) if span.link else text


def _linked(text: str) -> str:
    """A mail address stays text: Telegram would take its link for one to the web."""
    return "".join(
        _anchor(link, html.escape(piece)) if link == piece else html.escape(piece, quote=False)
        for piece, link in linked(text)
    )


def _anchor(address: str, label: str) -> str:
    return f'<a href="{html.escape(address)}">{label}</a>'
