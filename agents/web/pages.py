"""HTML, as its title and its main text in Markdown."""

import copy
import re
from contextlib import suppress
from urllib.parse import urljoin

import trafilatura
from lxml import html

UNSEEN = "//head | //script | //style | //template | //svg | //noscript | //select | //*[@hidden]"
FURNITURE = "//nav | //footer | //aside | //*[@role='navigation' or @role='banner' or @role='contentinfo']"
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCKS = ("p", "div", "li", "dt", "dd", "tr", "br", "hr", "pre", "section", "article", "blockquote")
REFRESH = re.compile(r"""\s*\d\s*[;,]\s*url\s*=\s*["']?([^"']+)""", re.IGNORECASE)
A_NOTICE = 500
ENOUGH = 0.5


def read_page(text: str, url: str) -> tuple[str, str, str]:
    """The title, the text, and the address that it forwards to if it does nothing else."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    tree = html.document_fromstring(text.encode(errors="replace"), parser)
    title, refresh = tree.findtext(".//title") or "", _refresh(tree, url)
    _resolve_links(tree, url)
    whole = _whole_text(copy.deepcopy(tree))
    if refresh and len(whole) < A_NOTICE:
        return title, "", refresh
    main = (
        trafilatura.extract(tree, output_format="markdown", include_links=True, include_comments=True) or ""
    )
    # trafilatura looks for an article, and finds little in an index, a listing or a reference page.
    return title, main if _letters(main) >= ENOUGH * _letters(whole) else whole, ""


def _refresh(tree: html.HtmlElement, url: str) -> str:
    for meta in tree.xpath("//meta[@http-equiv and not(ancestor::noscript)]"):
        if meta.get("http-equiv").lower() == "refresh" and (found := REFRESH.match(meta.get("content", ""))):
            with suppress(ValueError):
                return "" if (target := urljoin(url, found[1].strip())) == url else target
    return ""


def _resolve_links(tree: html.HtmlElement, url: str) -> None:
    """Those that lead nowhere else would only cost tokens."""
    tree.make_links_absolute(url, handle_failures="discard")
    for link in tree.xpath("//body//a"):
        target = link.get("href", "").partition("#")[0]
        if target == url and link.text_content().strip() in ("¶", "#", "§"):
            link.drop_tree()
        elif target == url or not target.startswith(("http://", "https://")):
            link.drop_tag()


def _whole_text(tree: html.HtmlElement) -> str:
    for element in tree.xpath(f"{UNSEEN} | {FURNITURE}"):
        if element.getparent() is not None:
            element.drop_tree()
    for piece in tree.xpath("//text()[not(ancestor::pre)]"):
        setattr(piece.getparent(), "tail" if piece.is_tail else "text", re.sub(r"\s+", " ", piece))
    for element in tree.iter("a", "td", "th", *BLOCKS, *HEADINGS):
        before, after = _marks(element)
        element.text, element.tail = before + (element.text or ""), after + (element.tail or "")
    lines = (line.rstrip() for line in tree.text_content().splitlines())
    return "\n".join(line for line in lines if line.strip(" |-"))


def _marks(element: html.HtmlElement) -> tuple[str, str]:
    match element.tag:
        case "a":
            return ("[", f"]({element.get('href')})") if element.text_content().strip() else ("", "")
        case "td" | "th":
            return "", " | "
        case "pre":
            return "\n```\n", "\n```\n"
        case "li":
            return "\n- ", "\n"
        case tag if tag in HEADINGS:
            return f"\n{'#' * int(element.tag[1])} ", "\n"
    return ("", " ") if element.getparent().tag in ("td", "th", "li") and element.tag == "p" else ("\n", "\n")


def _letters(markdown: str) -> int:
    return sum(map(len, re.findall(r"\w+", re.sub(r"\]\(http[^)]*\)", "", markdown))))
