"""Where a page's article is in its Markdown, among comments, teasers and buttons.

Trafilatura finds the article's words. Its own output damages tables, so they only pick blocks of our text.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from agents.isolation.html.types import Extract, Span

TYPES = re.compile(r'(?:"@type"\s*:\s*\[?\s*"|schema\.org\\?/)(\w+)')
NOT_ARTICLES = {"DiscussionForumPosting", "QAPage", "FAQPage", "TechArticle", "APIReference"}
BLOCK = re.compile(r"\S.*(?:\n.*\S.*)*")
CODE = re.compile(r"^[ >]*(?:- |\d+\. )?```", re.MULTILINE)
TARGET = re.compile(r"\]\((?:<[^>\n]*>|(?:\\.|[^\s()\\]|\([^\s()]*\))*)\)")
LINK = re.compile(r"\[[^\[\]]*" + TARGET.pattern)
LIST_OR_QUOTATION = re.compile(r"- |\d+\. |>")  # which an extractor often passes over
RUN = 4  # words in a row, which are seldom the same by chance
SHORTEST, WORTH_LEAVING_OUT = 400, 200  # characters


class Block(NamedTuple):
    span: Span
    text: str
    words: list[str]


def mark_article(found: Extract, markup: str) -> None:
    found.article = _article_in(markup, found.text, found.title)
    if found.article and not found.dates:  # its dateline may have been left out
        import trafilatura

        day = trafilatura.extract_metadata(markup, extensive=False).date
        found.dates = f"probably from {day}" if day else ""


def _article_in(markup: str, markdown: str, title: str) -> list[Span]:
    """Return nothing if the page is not clearly an article. A page with code is taken for a manual."""
    if CODE.search(markdown) or not (words := _words(_text_of_article(markup))):
        return []
    blocks = [Block(each.span(), each[0], _words(each[0])) for each in BLOCK.finditer(markdown)]
    kept = [each for each in _chosen(blocks, words) if not _repeats(title, each)]
    text = "\n\n".join(each.text for each in kept)
    is_list_of_links = len(_words(LINK.sub(" ", text))) < len(_words(text)) / 2
    if is_list_of_links or not SHORTEST < len(text) < len(markdown) - WORTH_LEAVING_OUT:
        return []
    return [each.span for each in kept]


def _text_of_article(markup: str) -> str:
    """An extractor finds an article in anything, so it is asked only if the page says that it is one."""
    page, types = LexborHTMLParser(markup), set(TYPES.findall(markup))
    if types & NOT_ARTICLES:
        return ""
    if page.css_first('meta[property="og:type"][content=article i]') or any(
        each.endswith(("Article", "BlogPosting")) for each in types
    ):
        import trafilatura  # slow to import

        return trafilatura.extract(markup, fast=True, include_comments=False) or ""
    articles = page.css("article")
    return articles[0].text(separator=" ") if len(articles) == 1 and articles[0].css_first("h1") else ""


def _chosen(blocks: list[Block], words: list[str]) -> list[Block]:
    runs = {run for length in range(1, RUN + 1) for run in _runs(words, length)}

    def matches(block: Block) -> bool:
        own = _runs(block.words, min(RUN, len(block.words))) if block.words else []
        return sum(each in runs for each in own) > len(own) / 2

    sure = [place for place, each in enumerate(blocks) if len(each.words) > RUN and matches(each)]
    if not sure:
        return []
    first = sure[0] - len(list(takewhile(matches, reversed(blocks[: sure[0]]))))
    last = sure[-1] + len(list(takewhile(matches, blocks[sure[-1] + 1 :])))
    kept = {place for place, each in enumerate(blocks) if each.text.startswith("|")}
    for place in range(last, first - 1, -1):
        block = blocks[place]
        heads_what_is_kept = block.text.startswith("#") and place + 1 in kept
        if block.words and (matches(block) or heads_what_is_kept or LIST_OR_QUOTATION.match(block.text)):
            kept.add(place)
    return [blocks[place] for place in sorted(kept)]


def _repeats(title: str, block: Block) -> bool:
    return block.text.startswith("# ") and " ".join(block.words) in " ".join(_words(title))


def _runs(words: list[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(length)), strict=False))


def _words(text: str) -> list[str]:
    """Each character counts as one in the scripts that are written without spaces."""
    return re.findall(
        r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W_\u0e00-\u0eff\u3040-\u9fff]+", TARGET.sub("]", text)
    )
