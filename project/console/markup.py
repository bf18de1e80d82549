"""Markdown from a model or the web, as HTML that runs nothing and loads nothing."""

from collections.abc import Sequence
from typing import Any

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token


def is_web_address(url: object) -> bool:
    return isinstance(url, str) and url.lower().startswith(("http://", "https://"))


class Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_web_address(url) or url.startswith("mailto:")


def _open_link(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    tokens[index].attrs |= {"rel": "noopener noreferrer", "target": "_blank"}
    return str(renderer.renderToken(tokens, index, *rest))


# An image would tell its server what the model put in its address. Without the rule, it is a link.
_markdown = Markdown("js-default", {"html": False, "breaks": True}).disable("image")
_markdown.add_render_rule("link_open", _open_link)


def markdown(text: str) -> SafeString:
    return SafeString(_markdown.render(text))
