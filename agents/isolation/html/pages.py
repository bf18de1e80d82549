"""HTML, as its title and its main text in Markdown."""

import copy
import re
from contextlib import suppress
from urllib.parse import urljoin

from lxml import html

from agents.isolation.html.charsets import without_controls
from agents.isolation.html.markdown import as_markdown

UNSEEN = "//head | //script | //style | //template | //svg | //noscript | //select | //*[@hidden]"
FURNITURE = (
    "//nav | //*[@role='navigation' or @role='banner' or @role='contentinfo'] | "
    "(//footer | //aside)[not(ancestor::main | ancestor::article | ancestor::*[@role='main'])]"
)
LANDMARKS = {"//main | //*[@role='main']": 0.2, "//article": 0.5}
REFRESH = re.compile(r"""\s*\d\s*[;,]\s*url\s*=\s*["']?([^"']+)""", re.IGNORECASE)
END = re.compile(r"</(?:html|body)\s*>", re.IGNORECASE)  # browsers read on after these, and lxml does not
PAGER = re.compile(r"\s*(?:\d+\s*$|next|older|more|[\u00bb\u203a\u2192>])", re.IGNORECASE)
A_NOTICE, PAGER_LINKS = 500, 100


def read_page(text: str, url: str) -> tuple[str, str, str, list[str]]:
    """The title, the text, the address that it forwards to if it does nothing else, and its pager's links."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    markup = END.sub("", without_controls(text)).strip() or "<html>"
    tree = html.document_fromstring(markup.encode(errors="replace"), parser)
    title, refresh = tree.findtext(".//title") or "", _refresh(tree, url)
    _resolve_links(tree, url)
    body, pager = _without_furniture(tree), _pager(tree)
    if refresh and _letters(body.text_content()) < A_NOTICE:
        return title, "", refresh, []
    if (main := _landmark(body)) is not None:
        return title, as_markdown(main), "", pager
    whole = as_markdown(body)
    return title, whole if len(whole) < A_NOTICE else _article_or(whole, tree), "", pager


def _pager(tree: html.HtmlElement) -> list[str]:
    def leads_on(link: html.HtmlElement) -> bool:
        return bool({"next", "prev"} & set(link.get("rel", "").split()) or PAGER.match(link.text_content()))

    links = filter(leads_on, tree.xpath("//a[@href] | //link[@href]"))
    return list(dict.fromkeys(link.get("href")[:2000] for link in links))[:PAGER_LINKS]


def _refresh(tree: html.HtmlElement, url: str) -> str:
    for meta in tree.xpath("//meta[@http-equiv and not(ancestor::noscript)]"):
        if meta.get("http-equiv").lower() == "refresh" and (found := REFRESH.match(meta.get("content", ""))):
            with suppress(ValueError):
                return "" if (target := urljoin(url, found[1].strip())) == url else target
    return ""


def _resolve_links(tree: html.HtmlElement, url: str) -> None:
    """Make links absolute, and unlink those that lead to no other web page, to save tokens."""
    tree.make_links_absolute(_take_base(tree, url), handle_failures="discard")
    for link in tree.xpath("//body//a"):
        target = link.get("href", "").partition("#")[0]
        if target == url and link.text_content().strip() in ("¶", "#", "§"):
            link.drop_tree()
        elif target == url or not target.startswith(("http://", "https://")):
            link.drop_tag()


def _take_base(tree: html.HtmlElement, url: str) -> str:
    """Remove any <base> and return the base address. With a <base>, lxml raises for one bad link."""
    stated = [base.attrib.pop("href") for base in tree.xpath("//base[@href]")]
    try:
        return urljoin(url, stated[0].strip()) if stated else url
    except ValueError:
        return url


def _without_furniture(tree: html.HtmlElement) -> html.HtmlElement:
    tree = copy.deepcopy(tree)
    for element in tree.xpath(f"{UNSEEN} | {FURNITURE}"):
        if element.getparent() is not None:
            element.drop_tree()
    return tree


def _landmark(tree: html.HtmlElement) -> html.HtmlElement | None:
    """The part that the page itself calls its content, if that is believable."""
    for path, share in LANDMARKS.items():
        found = tree.xpath(path)
        if len(found) == 1 and _letters(found[0].text_content()) > share * _letters(tree.text_content()):
            return found[0]
    return None


def _article_or(whole: str, tree: html.HtmlElement) -> str:
    """trafilatura also drops some headings, code and lists, so it is used only where it takes away clutter.

    Where it keeps little, the page is no article but an index or a listing.
    """
    import trafilatura

    article = trafilatura.extract(tree, output_format="markdown", include_links=True) or ""
    is_better = 0.4 * _letters(whole) < _letters(article) < 0.8 * _letters(whole)
    return re.sub(r"\\([_*\[\]])", r"\1", article) if is_better else whole


def _letters(markdown: str) -> int:
    return sum(map(len, re.findall(r"\w+", re.sub(r"\]\(http[^)]*\)", "", markdown))))
