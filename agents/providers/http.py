"""Requests to a model's server. The makers' SDKs would add much of a step's CPU again."""

import asyncio
import json
import urllib.request
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import aiohttp
from pydantic_core import to_json
from yarl import URL

from agents.providers.errors import refusal
from agents.providers.types import Json, Reply
from jobs.fetching import read_capped

TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=15)
MAX_STREAM_BYTES = 200_000_000

_sessions: WeakKeyDictionary[asyncio.AbstractEventLoop, aiohttp.ClientSession] = WeakKeyDictionary()


async def get(url: str, headers: Mapping[str, str]) -> Any:
    async with _answer("GET", url, headers) as answer:
        return json.loads(await read_capped(answer))


async def stream(
    url: str, headers: Mapping[str, str], body: Json, reply: Reply, add: Callable[[Json], None]
) -> None:
    """POST the body, and give `add` each of the server-sent events that come back."""
    reply.note("sent", body)
    async with _answer("POST", url, {"Content-Type": "application/json", **headers}, to_json(body)) as answer:
        if answer.content_type == "application/json":
            raise refusal(None, json.loads(await read_capped(answer)), answer.headers)
        reply.accepted, events = True, _Events()
        while True:
            chunk = await answer.content.readany()
            for event in events.feed(chunk or events.ending):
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


class _Events:
    def __init__(self) -> None:
        self.rest, self.size, self.are_done = b"", 0, False
        self.data: list[bytes] = []

    @property
    def ending(self) -> bytes:
        """Some servers leave out the last blank line. A line that was cut off is left unread."""
        return b"\n\n" if not self.rest or self.rest.endswith(b"}") else b""

    def feed(self, chunk: bytes) -> list[Json]:
        if (size := self.size + len(chunk)) > MAX_STREAM_BYTES:
            raise ValueError(f"it is longer than {MAX_STREAM_BYTES // 10**6} MB")
        *lines, self.rest = (self.rest + chunk).split(b"\n")
        self.size, events = size, []
        for line in lines:
            if line.startswith(b"data:"):
                self.data.append(line[5:])
            elif self.data and not line.strip():
                data, self.data = b"\n".join(self.data).strip(), []
                self.are_done |= data.startswith(b"[DONE]")
                if data and not self.are_done:
                    events.append(json.loads(data.decode(errors="replace")))
        return events


@asynccontextmanager
async def _answer(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    async with session().request(
        method, url, data=body, headers=headers, proxy=_proxy_for(url), allow_redirects=False
    ) as answer:
        if answer.status >= 300:
            raise refusal(
                answer.status, _json_or_text(await read_capped(answer)) or answer.reason, answer.headers
            )
        yield answer


def _json_or_text(body: bytes) -> object:
    try:
        return json.loads(body)
    except ValueError:
        return body.decode(errors="replace").strip()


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
    return (
        None
        if urllib.request.proxy_bypass(address.host or "")
        else proxies.get(address.scheme) or proxies.get("all")
    )
