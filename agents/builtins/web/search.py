"""Web search through the operator's provider, which may well be on a private host."""

import html
import json
import re
from typing import Any, NamedTuple

import aiohttp

from agents.models import SearchProvider
from agents.models.search import search_provider
from agents.tools.registry import Call, ToolError, tool
from agents.tools.results import quoted
from jobs.network import client, read_capped
from jobs.schemas import Text
from jobs.worker import database

MAX_HITS = 8
SNIPPET_LENGTH = 400
DATES = ("publishedDate", "published_date", "page_age", "age")  # SearXNG's, Tavily's, and two of Brave's
ROUTES = {
    "searxng": ("", "/search"),
    "brave": ("https://api.search.brave.com", "/res/v1/web/search"),
    "tavily": ("https://api.tavily.com", "/search"),
}
LONGEST_QUERY = {"brave": 400, "tavily": 400}  # in characters
MOST_WORDS = {"brave": 50}


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str
    date: str = ""


async def search(query: str) -> list[Hit]:
    provider = await database.query(search_provider)
    if provider is None:
        raise ToolError(
            "Search is not set up: the operator must set NIGHTCREW_SEARCH, or choose it in the admin. "
            "Pages can still be fetched."
        )
    _require_short(provider, query)
    try:
        answer = json.loads(await _ask(provider, query))
        results = answer.get("web", {}).get("results", []) if provider.name == "brave" else answer["results"]
        if not results and (silent := answer.get("unresponsive_engines")):
            reasons = _plain("; ".join(": ".join(map(str, each)) for each in silent))[:SNIPPET_LENGTH]
            raise ToolError(f"The search failed, since {provider}'s engines did not answer ({reasons}).")
        return [_hit(each) for each in results if each.get("url")][:MAX_HITS]
    except aiohttp.ClientError as error:
        raise ToolError(f"Cannot reach {provider} ({type(error).__name__}).") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ToolError(f"The search address did not answer with {provider}'s JSON.") from None


def _require_short(provider: SearchProvider, query: str) -> None:
    """Its own refusal would read as a wrong key, and a query that was cut could lose its `site:`."""
    for limits, size, unit in (
        (LONGEST_QUERY, len(query), "characters"),
        (MOST_WORDS, len(query.split()), "words"),
    ):
        if size > (most := limits.get(provider.name, size)):
            raise ToolError(f"The query has {size} {unit}, and {provider} takes {most}. Use fewer keywords.")


def _hit(result: dict[str, Any]) -> Hit:
    snippet = result.get("content") or result.get("description") or ""
    date = next((_plain(str(result[name])) for name in DATES if result.get(name)), "")
    day = re.sub(r"[T ]\d\d:\d\d.*", "", date)[:40]
    return Hit(_plain(result.get("title") or ""), result["url"], _plain(snippet)[:SNIPPET_LENGTH], day)


def _plain(text: str) -> str:
    return " ".join(html.unescape(re.sub("</?strong>", "", text)).split())


async def _ask(provider: SearchProvider, query: str) -> bytes:
    usual, route = ROUTES[provider.name]
    url = (provider.url or usual).rstrip("/").removesuffix(route) + route
    async with (
        client() as session,
        session.request(url=url, allow_redirects=False, **_request(provider, query)) as answer,
    ):
        if answer.status != 200:
            raise ToolError(f"{provider} answered HTTP {answer.status}.{_advice(provider, answer.status)}")
        return await read_capped(answer)


def _request(provider: SearchProvider, query: str) -> dict[str, Any]:
    bearer = {"Authorization": f"Bearer {provider.key}"} if provider.key else {}
    if provider.name == "tavily":
        return {"method": "POST", "headers": bearer, "json": {"query": query, "max_results": MAX_HITS}}
    if provider.name == "brave":
        headers = {"X-Subscription-Token": provider.key, "Accept": "application/json"}
        return {"method": "GET", "headers": headers, "params": {"q": query, "count": MAX_HITS}}
    return {"method": "GET", "headers": bearer, "params": {"q": query, "format": "json"}}


def _advice(provider: SearchProvider, status: int) -> str:
    if provider.name == "searxng" and status == 403:
        return " Its settings.yml must list json under search.formats."
    if status in (429, 432, 433):
        return " Too many searches have been made: wait, or make fewer at once."
    if 300 <= status < 400:
        return " Give the address that it redirects to."
    return " Its key may be wrong." if status in (401, 403, 422) else ""


@tool(effect="read", impersonal=True, timeout=30, exposes=False, activity="Searching for {query}")
async def web_search(call: Call, query: Text) -> str:
    """Search the web."""
    if not (hits := await search(query)):
        return "Nothing was found."
    call.expose(f"the search for {query}")
    call.provenance.addresses += [hit.url for hit in hits]
    return quoted(
        "\n\n".join("\n".join(filter(None, [hit.title, hit.url, hit.date, hit.snippet])) for hit in hits)
    )
