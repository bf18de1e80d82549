"""Watching a list in an API, through its pages."""

import asyncio
import hashlib
import json
import time
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from pydantic import Field

from agents.isolation.readers import Unreadable
from agents.services.http import client
from agents.services.http.answers import ServiceResponse
from agents.services.http.effects import effect_of
from agents.services.http.pages import next_path
from agents.services.http.tools import MAX_SELECTED_BYTES, Path, Select
from agents.services.watching import MOST_RECORDS, Key, calling, items_of, value_at
from jobs.models.sources import Found, Item, ServiceOptions, Source, SourceError, Watched, source

MOST_PAGES, MOST_CHARACTERS = 100, 50_000_000  # in one look
FIRST_PAGES = 3  # of a list with the newest first. However they shift, one later page lies wholly within them
REMEMBERED = 3000  # keys of such a list
# An unchanged page may still have gained a link to a next one, so conditions are trusted only for so long.
CONDITION_SECONDS = 3600
LISTS = ("items", "data", "results", "value", "values", "records", "entries")
CREATED = ("created_at", "createdAt", "created", "id")


class Options(ServiceOptions):
    path: Path
    select: Select = None
    key: Key
    newest_first: bool = Field(False, strict=True, description="New items appear only at the list's start.")
    page_parameter: str = Field("", max_length=100, description="The parameter that takes a page's cursor.")


@dataclass(frozen=True)
class Page:
    items: list[Item] | None  # None if it has not changed
    next: str | None
    conditions: dict[str, str]  # for the next request
    size: int = 0


@source
class Records(Source):
    """The cursor has the `pages` that can be asked for conditionally, `since` when, and `known` keys."""

    service_kind = "http"
    schema = Options

    def check(self, watched: Watched) -> None:
        if effect_of(watched.service, "GET", watched.options.path) != "read":
            raise ValidationError("path: A GET of it changes something, so it cannot be watched.")

    async def look(self, watched: Watched, cursor: Any) -> Found:
        is_fresh = cursor and time.time() - cursor["since"] < CONDITION_SECONDS
        known = cursor["known"] if cursor else []
        async with calling(watched.service):
            pages = await _walk(watched, cursor["pages"] if is_fresh else {}, set(known) if cursor else None)
        # A page may repeat the end of the last, if the list has grown in between.
        items = list({item.key: item for page in pages.values() for item in page.items or ()}.values())
        if watched.options.newest_first:
            known = list(dict.fromkeys([*map(_digest, items), *known]))[:REMEMBERED]
        conditional = {
            path: [page.conditions, page.next]
            for path, page in pages.items()
            if page.conditions and (page.next or len(pages) == 1)  # a long list may grow past its last page
        }
        since = cursor["since"] if is_fresh else time.time()
        is_oldest_first = not watched.options.newest_first and _is_ascending(items)
        place = {"pages": conditional, "since": since, "known": known}
        return Found(items if is_oldest_first else items[::-1], None if place == cursor else place)


async def _walk(watched: Watched, conditional: dict[str, Any], known: set[str] | None) -> dict[str, Page]:
    """Read to the list's end or, if it has the newest first, until a page holds nothing new."""
    pages, path = dict[str, Page](), watched.options.path
    while True:
        page = pages[path] = await _page(watched, path, *conditional.get(path, ({}, None)))
        if sum(len(each.items or ()) for each in pages.values()) > MOST_RECORDS:
            raise _too_long(f"{MOST_RECORDS:,} items")
        if page.next is None or (watched.options.newest_first and _is_enough(list(pages.values()), known)):
            return pages
        if page.next in pages:
            if not page.items:  # some give their last cursor again, with an empty page
                return pages
            raise SourceError("The list's pages go round in a circle. It may need a `page_parameter`.")
        if len(pages) >= MOST_PAGES or sum(each.size for each in pages.values()) > MOST_CHARACTERS:
            raise _too_long(f"{MOST_PAGES} pages or {MOST_CHARACTERS // 10**6} MB")
        if effect_of(watched.service, "GET", path := page.next) != "read":
            raise SourceError("A GET of the next page would change something, so it was not sent.")


def _is_enough(pages: list[Page], known: set[str] | None) -> bool:
    """A page that `select` has emptied says nothing of those after it."""
    if known is None:
        return sum(bool(each.items) for each in pages) >= FIRST_PAGES
    items = pages[-1].items
    return items is None or (bool(items) and known.issuperset(map(_digest, items)))


def _too_long(limit: str) -> SourceError:
    advice = "Narrow it in `path`, ask for larger pages, or set `newest_first` if that is its order."
    return SourceError(f"The list has more than {limit}. {advice}")


async def _page(watched: Watched, path: str, conditions: dict[str, str], onward: str | None) -> Page:
    service, options = watched.service, watched.options
    request = client.Request("GET", path, longest_text=MAX_SELECTED_BYTES, conditions=conditions)
    try:
        answer = await client.call(service, watched.principal, request)
    except client.Unanswered as error:
        raise SourceError(str(error)) from None
    if answer.status == 304 and conditions:
        return Page(None, next_path(service, path, answer.headers, None, [], "") or onward, conditions)
    if answer.status == 204:
        return Page([], None, {})
    if answer.status >= 300 or answer.remark:
        raise SourceError(f"{service} answered HTTP {answer.status}. {answer.remark}".strip())
    try:
        body = await answer.parsed()
        chosen = json.loads(await answer.selected(options.select)) if options.select else None
    except Unreadable as error:
        raise SourceError(f"The answer of {service} {error}.") from None
    whole = _list_in(body, path)
    records = _records(chosen if options.select else body if whole is None else whole, options)
    items = await asyncio.to_thread(items_of, records, options.key, "item")
    listed = whole if whole is not None else _longest_list(body) or records
    onward = next_path(service, path, answer.headers, body, listed, options.page_parameter)
    return Page(items, onward, _conditions(answer), len(answer.text))


def _list_in(body: Any, path: str) -> list[Any] | None:
    """Return the answer if it is a list, or else its field with a usual name or with the path's."""
    name = path.partition("?")[0].rstrip("/").rpartition("/")[2].removesuffix(".json")
    found = [body, *(value_at(body, each) for each in (name, *LISTS))]
    return next((each for each in found if isinstance(each, list)), None)


def _longest_list(body: Any) -> list[Any]:
    fields = body.values() if isinstance(body, dict) else ()
    return max((each for each in fields if isinstance(each, list)), key=len, default=[])


def _records(found: Any, options: Options) -> list[dict[str, Any]]:
    """An object that has the key, such as the latest release, is a list of one."""
    if value_at(found, options.key[0]) is not None:
        return [found]
    if isinstance(found, list) and all(isinstance(each, dict) for each in found):
        return found
    if options.select:
        raise SourceError("`select` must give a list of objects, such as items[].{id: id, title: title}.")
    fields = f" It has: {', '.join(found)[:300]}." if isinstance(found, dict) else ""
    raise SourceError(f"The answer is no list of objects, so give a `select` that picks one.{fields}")


def _conditions(answer: ServiceResponse) -> dict[str, str]:
    """A date is the second choice, since it misses a change within its second."""
    for header, condition in (("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")):
        if (value := answer.headers.get(header, "")) and value.isascii() and len(value) < 500:
            return {condition: value}
    return {}


def _is_ascending(items: list[Item]) -> bool:
    """Most lists have the newest first, so that is assumed unless their times or numbers say otherwise."""
    for name in CREATED if items else ():
        first, last = value_at(items[0].data, name), value_at(items[-1].data, name)
        comparable = int if name == "id" else str | int
        if type(first) is type(last) and isinstance(first, comparable) and first != last:
            return bool(first < last)
    return False


def _digest(item: Item) -> str:
    return hashlib.sha256(item.key.encode()).hexdigest()[:16]
