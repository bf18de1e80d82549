"""The ways in which APIs say where a list goes on."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode

from yarl import URL

from agents.services.http.paths import checked_path, path_within, url_for
from agents.services.watching import value_at
from jobs.models import Service
from jobs.models.sources import SourceError

LINK = re.compile(r"""<([^<>]*)>[^<]*?;\s*rel\s*=\s*(?:"(?:[^"]*\s)?next[\s"]|next\b)""", re.IGNORECASE)
# The objects in which an answer may describe its paging, besides itself.
PLACES = ("links", "_links", "paging", "pagination", "pages", "meta", "meta.pagination", "response_metadata")
# A field that leads on, and the parameter that takes its value if that is no address.
ONWARD = {
    **dict.fromkeys(("@odata.nextLink", "nextLink", "nextRecordsUrl", "next_url", "next_page_url"), ""),
    **dict.fromkeys(("next_page_uri", "next.href", "next.link", "next_page.uri"), ""),
    "nextPageToken": "pageToken",
    "next_page_token": "page_token",
    "nextToken": "nextToken",
    "next_cursor": "cursor",
    "nextCursor": "cursor",
    "next_token": "next_token",
    "next.after": "after",
    "next.starting_after": "starting_after",
    "next_offset": "offset",
    "next_page": "page",
    "nextPage": "page",
    "next": "cursor",
}
HAS_MORE = ("has_more", "hasMore", "has_next", "hasNextPage", "more")
PAGE, PAGES = ("page", "current_page", "currentPage"), ("total_pages", "totalPages", "last_page", "pages")
OFFSET, TOTAL = ("offset", "startAt", "skip"), ("total", "total_count", "totalCount")


def next_path(
    service: Service, path: str, headers: Mapping[str, str], body: Any, records: Sequence[Any], parameter: str
) -> str | None:
    """Return the next page's path, or None after the last. `parameter` names the one for a cursor."""
    links = ", ".join(value for name, value in headers.items() if name.lower() == "link")
    if link := LINK.search(links):
        return _followed(service, path, link[1])
    places = [each for each in [body, *(value_at(body, name) for name in PLACES)] if isinstance(each, dict)]
    has_more = _first(places, HAS_MORE, bool)[1]
    if has_more is False:
        return None
    name, value = _onward(places, headers, len(records), bool(has_more))
    if isinstance(value, str) and (not name or re.match(r"https?://|\?|/.*\?", value)):
        return _followed(service, path, value)
    if value is None and has_more and records:
        name, value = "starting_after", value_at(records[-1], "id")
    if value is not None:
        return _with_parameter(path, parameter or name, value)
    if has_more:
        raise SourceError(f"{service} says that the list goes on, but not where.")
    return None


def _onward(
    places: list[dict[str, Any]], headers: Mapping[str, str], count: int, has_more: bool
) -> tuple[str, Any]:
    """Return a parameter and its value for the next page, which is None if there is none."""
    field, value = _first(places, list(ONWARD), str, int)
    if value:
        return "page" if field == "next" and isinstance(value, int) else ONWARD[field], value
    if number := headers.get("X-Next-Page"):
        return "page", number
    page, pages = _first(places, PAGE, int)[1], _first(places, PAGES, int)[1]
    if page is not None and (has_more or pages is not None):
        return "page", page + 1 if has_more or page < pages else None
    (name, offset), total = _first(places, OFFSET, int, str), _first(places, TOTAL, int)[1]
    if re.fullmatch("[0-9]{1,12}", str(offset)):
        end = int(offset) + count
        return name, end if count and (has_more or end < (total or 0)) else None
    return name, offset  # any other offset is the next page's, as at Airtable


def _first(places: list[dict[str, Any]], names: Sequence[str], *types: type) -> tuple[str, Any]:
    found = ((name, value_at(place, name)) for name in names for place in places)
    return next(((name, value) for name, value in found if type(value) in types and value != ""), ("", None))


def _with_parameter(path: str, name: str, value: object) -> str:
    route, _, query = path.partition("?")
    others = [each for each in parse_qsl(query, keep_blank_values=True) if each[0] != name]
    return _checked(f"{route}?{urlencode([*others, (name, str(value))])}")


def _followed(service: Service, path: str, address: str) -> str:
    here = url_for(service, path)
    try:
        there = here.join(URL(address, encoded=True)).with_fragment(None)
    except ValueError:
        raise SourceError(f"{service} gives a broken address for the next page.") from None
    if (onward := path_within(service, str(there))) is not None:
        return _checked(onward)
    # GitHub goes on from /repos/OWNER/REPO/issues to /repositories/ID/issues. Only the query matters.
    if (there.host, there.name) == (here.host, here.name) and there.raw_query_string:
        return _checked(f"{path.partition('?')[0]}?{there.raw_query_string}")
    raise SourceError(f"The next page is outside the base URL of {service}, so it was not asked for.")


def _checked(path: str) -> str:
    try:
        return checked_path(path)
    except ValueError as error:
        raise SourceError(f"The next page's path is refused. {error}.") from None
