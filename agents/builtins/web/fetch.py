"""The `web_fetch` tool."""

import asyncio
import re
from typing import Annotated
from urllib.parse import unquote

from pydantic import Field

from agents.builtins.files import Find, Offset
from agents.builtins.web.downloads import Resource, exposing, is_kept, links_from, retrieve
from agents.isolation.pdf.document import Document
from agents.isolation.pdf.excerpts import excerpt, require_pages
from agents.isolation.pdf.overview import overview
from agents.isolation.scratch import Scratch
from agents.schemas import JUST_AN_INTEGER
from agents.tools.registry import Call, Output, ToolError, tool
from agents.tools.results import quoted
from jobs.network import MAX_BYTES
from jobs.schemas import Text
from jobs.text.parts import locate, occurrences_of

PART_LENGTH = 20_000
CUT_SHORT = f"Only its first {MAX_BYTES // 10**6} MB were downloaded. The rest is left out."
ONLY_THE_ARTICLE = "Only the article. whole=true adds comments and other links."


def _is_from_the_top(offset: int, page: int, find: str | None, **_: object) -> bool:
    return (offset, page, find) == (0, 1, None)


@tool(
    effect="read",
    impersonal=True,
    timeout=600,
    opens=lambda url, **_: [url],
    is_cached=lambda call, url, **part: not _is_from_the_top(**part) and is_kept(call, url),
    exposes=False,
    activity="Reading {url}",
)
async def web_fetch(
    call: Call,
    url: Text,
    offset: Offset = 0,
    page: Annotated[int, Field(ge=1), JUST_AN_INTEGER] = 1,
    find: Find = None,
    whole: bool = False,
) -> Output:
    """Read a public web page, feed, Office file or PDF. `page` is a PDF's."""
    fragment, is_from_the_top = unquote(url.strip().partition("#")[2]), _is_from_the_top(offset, page, find)
    with exposing(call, url):
        resource = await retrieve(Scratch(call.attempt.run.pk), url, is_from_the_top, call.attempt)
    call.provenance.addresses += [url, resource.url, *resource.pager]
    if resource.image:
        return Output(f"{resource.url} is an image.", resource.facts(url), [resource.image])
    heading = f"Address: {resource.url}\n"
    room = max(min(PART_LENGTH, call.room - len(heading) - len(resource.title + resource.dates)), 500)
    if resource.document:
        page = int(named[1]) if is_from_the_top and (named := re.match(r"page=(\d{1,6})", fragment)) else page
        page, found = (
            await asyncio.to_thread(_page_with, find, resource.document, page) if find else (page, "")
        )
        text, remark = await _pages(resource.document, page, offset, room)
        remark += " search_pdf finds pages in it." if remark and "search_pdf" in call.toolbox.tools else ""
    else:
        offset, found = await asyncio.to_thread(
            _start, resource, offset, find, fragment if is_from_the_top else ""
        )
        is_whole = whole or bool(find or found) or all(end <= offset for _, end in resource.article)
        text, remark = (_part if is_whole else _part_of_article)(resource, offset, room)
        text = f"Title: {resource.title or resource.url}{resource.dates and f' ({resource.dates})'}\n\n{text}"
    remark = " ".join(filter(None, [resource.remark, found, remark]))
    call.provenance.addresses += links_from(text, resource.url)
    return Output(quoted(heading + text) + (f"\n[{remark}]" if remark else ""), resource.facts(url))


def _start(resource: Resource, offset: int, find: str | None, fragment: str) -> tuple[int, str]:
    if find:
        start, remark = locate(find, [resource.text], offset)
        if start is None:
            raise ToolError(remark)
        return start, remark
    # GitHub puts a prefix on the ids that its users write.
    start = resource.anchors.get(fragment) or resource.anchors.get(f"user-content-{fragment}")
    return (start, f"Shown from its fragment, at offset {start}.") if start else (offset, "")


def _page_with(words: str, document: Document, first: int) -> tuple[int, str]:
    pages = document.pages(range(first, document.count + 1))
    if not (found := [each.number for each in pages if any(occurrences_of(words, [each.text]))]):
        unread = " Its scanned pages were not searched." if document.unrecognized() else ""
        raise ToolError(f"It does not hold {words!r} from page {first} on.{unread}")
    return found[0], f"It is also on page {', '.join(map(str, found[1:20]))}." if found[1:] else ""


def _part(resource: Resource, offset: int, room: int) -> tuple[str, str]:
    text, end = resource.text, offset + room
    if offset >= len(text):
        raise ToolError(f"{resource.url} has only {len(text):,} characters.")
    if end < len(text):
        end = _end_of_part(text, offset, room)
        whole = " and whole=true" if resource.article else ""
        remark = f"It has {len(text):,} characters. Go on with offset {end}{whole}."
    else:
        remark = CUT_SHORT if resource.cut_short else ""
    return text[offset:end], remark


def _part_of_article(resource: Resource, offset: int, room: int) -> tuple[str, str]:
    """Offsets count in the whole page, so that they mean the same with `whole` and without."""
    blocks, remark = list[str](), CUT_SHORT if resource.cut_short else ""
    for start, end in ((max(start, offset), end) for start, end in resource.article if end > offset):
        if end - start > room:
            end = start if blocks else _end_of_part(resource.text, start, room)
            blocks.append(resource.text[start:end])
            remark = f"Go on with offset {end}."
            break
        blocks.append(resource.text[start:end])
        room -= end - start + 2
    return "\n\n".join(blocks).strip(), f"{ONLY_THE_ARTICLE} {remark}".strip()


def _end_of_part(text: str, start: int, room: int) -> int:
    end = start + room
    return text.rfind("\n", end - room // 10, end) + 1 or end


async def _pages(document: Document, first: int, offset: int, room: int) -> tuple[str, str]:
    require_pages(document, [first])
    opening = overview(document, room // 5)[: room // 2] + "\n" if (first, offset) == (1, 0) else ""
    part = await excerpt(document, range(first, document.count + 1), offset, room - len(opening))
    if part.offset:
        onward = f"Go on with page {first} and offset {part.offset}."
    elif part.shown[-1] < document.count:
        onward = f"It has {document.count} pages. Go on with page {part.shown[-1] + 1}."
    else:
        onward = ""
    return f"{opening}\n{part.text}", f"{part.remark} {onward}".strip()
