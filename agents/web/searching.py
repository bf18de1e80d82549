"""Web search through the operator's SearXNG, which may well be on a private host."""

import json
from typing import NamedTuple

import aiohttp
from django.conf import settings

from agents.tools.registry import ToolError
from jobs.fetching import read_capped

MAX_HITS = 8
SNIPPET_LENGTH = 400


class Hit(NamedTuple):
    title: str
    url: str
    snippet: str


async def search(query: str) -> list[Hit]:
    if not settings.SEARCH:
        raise ToolError(
            "Search is not set up: the operator must set NIGHTCREW_SEARCH=searxng and NIGHTCREW_SEARCH_URL. "
            "Pages can still be fetched."
        )
    try:
        results = json.loads(await _ask(query))["results"]
        return [
            Hit(each.get("title") or "", each["url"], (each.get("content") or "")[:SNIPPET_LENGTH])
            for each in results[:MAX_HITS]
        ]
    except aiohttp.ClientError as error:
        raise ToolError(f"Cannot reach SearXNG ({type(error).__name__}).") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ToolError("NIGHTCREW_SEARCH_URL did not answer with SearXNG's JSON.") from None


async def _ask(query: str) -> bytes:
    url = settings.SEARCH_URL.rstrip("/").removesuffix("/search") + "/search"
    headers = {"Authorization": f"Bearer {settings.SEARCH_KEY}"} if settings.SEARCH_KEY else {}
    async with aiohttp.request("GET", url, params={"q": query, "format": "json"}, headers=headers) as answer:
        if answer.status == 403:
            raise ToolError(
                "SearXNG answered HTTP 403. Its settings.yml must list json under search.formats."
            )
        if answer.status != 200:
            raise ToolError(f"SearXNG answered HTTP {answer.status}.")
        return await read_capped(answer)
