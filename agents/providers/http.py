"""Requests to a model's server. The makers' SDKs would add much of a step's CPU again."""

import asyncio
import json
import urllib.request
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from weakref import WeakKeyDictionary

import aiohttp
from pydantic_core import to_json
from yarl import URL

from agents.providers.errors import refusal
from agents.providers.events import Events, json_or_text
from agents.providers.types import Json, Reply
from jobs.fetching import read_capped

TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15)

_sessions: WeakKeyDictionary[asyncio.AbstractEventLoop, aiohttp.ClientSession] = WeakKeyDictionary()


async def model_names(url: str, headers: Mapping[str, str]) -> list[str]:
    """Both protocols list their models in the same shape."""
    async with _answer("GET", url, headers) as answer:
        return [str(model["id"]) for model in json.loads(await read_capped(answer))["data"]]


async def stream(
    url: str, headers: Mapping[str, str], body: Json, reply: Reply, add: Callable[[Json], None]
) -> None:
    """POST the body, and give `add` each of the server-sent events that come back."""
    reply.note("sent", body)
    async with _answer("POST", url, {"Content-Type": "application/json", **headers}, to_json(body)) as answer:
        if answer.content_type == "application/json":
            raise refusal(None, json.loads(await read_capped(answer)), answer.headers)
        reply.accepted, events = True, Events()
        while True:
            chunk = await answer.content.readany()
            for event in events.feed(chunk):
                reply.note("received", event)
                if event.get("error") or event.get("type") == "error":
                    raise refusal(None, event, {})
                add(event)
            if not chunk or (events.are_done and not answer.content.is_eof() and await _lingers(answer)):
                return


async def _lingers(answer: aiohttp.ClientResponse) -> bool:
    """The end of the body follows the last event at once, and then the connection can be used again."""
    try:
        await asyncio.wait_for(answer.content.wait_eof(), 0.5)
    except (TimeoutError, aiohttp.ClientError):
        return True
    return False


@asynccontextmanager
async def _answer(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    async with session().request(
        method, url, data=body, headers=headers, proxy=_proxy_for(url), allow_redirects=False
    ) as answer:
        if answer.status >= 300:
            raise refusal(
                answer.status, json_or_text(await read_capped(answer)) or answer.reason, answer.headers
            )
        yield answer


def session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        _sessions[loop] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "Nightcrew"},
            timeout=TIMEOUT,
        )
    return _sessions[loop]


@lru_cache(maxsize=256)
def _proxy_for(url: str) -> str | None:
    """From HTTPS_PROXY and the like. aiohttp would look it up again, in a thread, for each request."""
    address, proxies = URL(url), urllib.request.getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(f"{address.host}:{address.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
