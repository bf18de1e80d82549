"""HTML, parsed as a browser does, as its title and its main text in Markdown."""

import re
from contextlib import suppress
from urllib.parse import urldefrag, urljoin

import html_to_markdown
from selectolax.lexbor import LexborHTMLParser, LexborNode

from agents.isolation.html.types import Extract

UNSEEN = "script, style, template, svg, select, iframe, [hidden]:not([hidden=until-found])"
CONTENT = "main, article, [role=main]"
FURNITURE = (
    f"nav, [role=navigation], [role=banner], [role=contentinfo], :is(footer, aside):not(:is({CONTENT}) *)"
)
MENUS = ", ".join(f"[class*={name} i], [id*={name} i]" for name in ("menu", "nav", "sidebar", "footer"))
LANDMARKS = {"main, [role=main]": 0.2, "article": 0.5}  # with the share of the text that each must hold
LAYOUT_TABLES = "table:has(table, pre), table:has(td :is(h1, h2, h3)), table[role=presentation]"
REFRESH = re.compile(r"""\s*\d\s*[;,]\s*url\s*=\s*["']?([^"']+)""", re.IGNORECASE)
PAGER = re.compile(r"\s*(?:\d+\s*$|next|older|more|[\u00bb\u203a\u2192>])", re.IGNORECASE)
# Two characters that are reserved for a program's own use carry an anchor's number through the converter.
MARKER = re.compile(r"\ufdd0(\d+)\ufdd1")
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufdd0\ufdd1\ufffe\uffff]")
DATES = {  # the names of <meta> tags and of schema.org's properties, the most exact first
    "published": ("article:published_time", "datePublished", "citation_publication_date", "dc.date", "date"),
    "updated": ("article:modified_time", "dateModified", "og:updated_time"),
}
DATE = re.compile(r"\s*([12]\d{3})[-/](\d\d)[-/](\d\d)")
NEXT_TO_NOTHING, A_PLEA, A_NOTICE, PAGER_LINKS, MAX_ANCHORS = 50, 150, 500, 100, 20_000
OPTIONS = html_to_markdown.ConversionOptions(
    compact_tables=True,
    br_in_tables=True,
    extract_metadata=False,
    skip_images=True,
    bullets="-",
    sup_symbol="^",
    preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
)


def read_page(markup: str, url: str) -> Extract:
    page = _parsed(markup)
    title = found.text() if (found := page.css_first("head title")) else ""
    refresh, has_scripts = _refresh(page, url), page.css_first("script") is not None
    _resolve_links(page, url)
    pager, dates = _pager(page), _dates(page)
    if not (body := page.body):  # a frameset
        return Extract("\n".join(_absolute(url, each.attrs.get("src")) for each in page.css("frame")), title)
    _remove(body.css(UNSEEN))
    _remove_furniture(body)
    notices = [each for each in body.css("noscript") if has_scripts and _letters(each) < A_NOTICE]
    needs_scripts = has_scripts and _letters(body) - sum(map(_letters, notices)) < NEXT_TO_NOTHING
    _remove([each for each in notices if not needs_scripts or _asks_for_scripts(each)])
    body.unwrap_tags(["noscript"])
    if refresh and _letters(body) < A_NOTICE:
        return Extract("", title, refresh)
    text, anchors = _as_markdown(_main_part(body))
    return Extract(
        text, title, pager=pager, anchors=anchors, needs_scripts=needs_scripts, is_html=True, dates=dates
    )


def read_letter(markup: str) -> str:
    """Return all that a mail shows. It has no menus to leave out, and its footer may matter."""
    page = _parsed(markup)
    _resolve_links(page, "")
    if not (body := page.body):
        return ""
    _remove(body.css(f'{UNSEEN}, [style*="display:none" i], [style*="display: none" i]'))
    return _as_markdown(body)[0]


def _parsed(markup: str) -> LexborHTMLParser:
    return LexborHTMLParser(CONTROL.sub(lambda found: " " if found[0].isspace() else "", markup))


def _absolute(base: str, address: str | None) -> str:
    with suppress(ValueError):
        return urljoin(base, (address or "").strip())
    return ""


def _refresh(page: LexborHTMLParser, url: str) -> str:
    for meta in page.css("meta[http-equiv=refresh i]:not(noscript *)"):
        if found := REFRESH.match(meta.attrs.get("content") or ""):
            return "" if (target := _absolute(url, found[1])) == url else target
    return ""


def _dates(page: LexborHTMLParser) -> str:
    """Only what the page states about itself. A date guessed from its text or address is often another's."""
    data = "".join(each.text() for each in page.css('script[type="application/ld+json"]'))

    def stated(name: str) -> list[str]:
        tags = page.css(f'meta[property="{name}" i], meta[name="{name}" i], [itemprop~="{name}"]')
        values = [each.attrs.get("content") or each.attrs.get("datetime") or "" for each in tags]
        return values + re.findall(rf'"{name}"\s*:\s*"([^"]*)', data)

    days: dict[str, str] = {}
    for label, names in DATES.items():
        if found := next(filter(None, (DATE.match(each) for name in names for each in stated(name))), None):
            days.setdefault("-".join(found.groups()), label)
    return ", ".join(f"{label} {day}" for day, label in days.items())


def _asks_for_scripts(notice: LexborNode) -> bool:
    return _letters(notice) < A_PLEA and "javascript" in notice.text().lower()


def _resolve_links(page: LexborHTMLParser, url: str) -> None:
    """Make links absolute, and unlink those that lead to no other web page, to save tokens."""
    stated = page.css_first("base[href]")
    base = (stated and _absolute(url, stated.attrs["href"])) or url
    for link in page.css("a[href], link[href]"):
        address = _absolute(base, link.attrs["href"])
        link.attrs["href"] = address
        if "title" in link.attrs:
            del link.attrs["title"]
        if urldefrag(address).url == url or not address.startswith(("http://", "https://")):
            del link.attrs["href"]
    _remove(
        [each for each in page.css("a:not([href], [id], [name])") if each.text().strip() in ("¶", "#", "§")]
    )


def _pager(page: LexborHTMLParser) -> list[str]:
    def leads_on(link: LexborNode) -> bool:
        return bool({"next", "prev"} & set((link.attrs.get("rel") or "").split()) or PAGER.match(link.text()))

    links = filter(leads_on, page.css("a[href], link[href]"))
    return list(dict.fromkeys(str(link.attrs["href"])[:2000] for link in links))[:PAGER_LINKS]


def _remove_furniture(body: LexborNode) -> None:
    """An unclosed tag can put the article itself inside a menu, so what holds most of the prose stays."""
    prose = _prose(body)
    _remove(
        [
            each
            for each in body.css(FURNITURE)
            if not (each.css(CONTENT) or _prose(each) > max(prose / 2, A_NOTICE / 2))
        ]
    )


def _main_part(body: LexborNode) -> LexborNode:
    """Return the part that the page calls its content. Failing that, leave out its lists of links."""
    for selector, share in LANDMARKS.items():
        found = _distinct(body.css(selector))
        if len(found) == 1 and _letters(found[0]) > share * _letters(body):
            return found[0]
    if _prose(body) > A_NOTICE / 2:  # or it is an index, whose links are its content
        _remove(
            [each for each in body.css(MENUS) if each.tag != "body" and _prose(each) < 0.2 * _letters(each)]
        )
    return body


def _as_markdown(root: LexborNode) -> tuple[str, dict[str, int]]:
    for picture in root.css("a[href] img[alt]"):
        picture.replace_with(picture.attrs["alt"] or "")
    names = _mark_anchors(root)
    for table in _distinct(root.css(LAYOUT_TABLES)):
        _take_apart(table)
    marked = html_to_markdown.convert(root.html or "", OPTIONS).content or ""
    anchors, removed = dict[str, int](), 0
    for found in MARKER.finditer(marked := marked.strip()):
        start = found.start() - removed
        anchors.setdefault(names[int(found[1])], start)
        removed += len(found[0])
    text = MARKER.sub("", marked)
    return text, {name: text.rfind("\n", 0, at) + 1 for name, at in anchors.items()}


def _mark_anchors(root: LexborNode) -> list[str]:
    """Put a numbered marker before the first words at or after each anchor. Return the anchors' names."""
    names: list[str] = []
    waiting, places = "", []
    for node in root.traverse(include_text=True):
        if node.is_text_node and waiting and node.text().strip():
            places.append((node, waiting))
            waiting = ""
        elif node.is_element_node and len(names) < MAX_ANCHORS:
            name = node.attrs.get("id") or (node.attrs.get("name") if node.tag == "a" else None)
            waiting += f"\ufdd0{len(names)}\ufdd1" if name else ""
            names += [name] if name else []
    for node, markers in places:
        node.replace_with(re.sub(r"(?=\S)", markers, node.text(), count=1))
    return names


def _take_apart(table: LexborNode) -> None:
    """A table that only lays a page out would put all of it on one line."""
    groups = list(table.iter())
    rows = [row for group in groups for row in group.iter() if row.tag == "tr"]
    cells = [cell for row in rows for cell in row.iter()]
    for cell in cells:
        cell.insert_after(LexborHTMLParser("<p></p>").css_first("p") or "")
    for each in [*cells, *rows, *groups, table]:
        each.unwrap(delete_empty=True)


def _remove(nodes: list[LexborNode]) -> None:
    for node in reversed(_distinct(nodes)):  # the innermost first
        node.decompose()


def _distinct(nodes: list[LexborNode]) -> list[LexborNode]:
    return list({node.mem_id: node for node in nodes}.values())


def _letters(node: LexborNode) -> int:
    return sum(map(len, re.findall(r"\w+", node.text())))


def _prose(node: LexborNode) -> int:
    return _letters(node) - sum(map(_letters, node.css("a")))
