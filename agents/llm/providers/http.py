"""HTTP requests to a model's server, and parsing its events. The vendors' SDKs would cost too much CPU."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Mapping
from functools import partial
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import aiohttp
import orjson
from aiohttp.client_proto import ResponseHandler

from agents.llm.overview import Serialised
from agents.llm.providers.credentials import credentials_for, with_own_headers
from agents.llm.providers.errors import ProviderError, refusal
from agents.llm.types import Endpoint, Json, Reply, masked
from agents.models.connection import secrets_in
from jobs.network import client, proxy_for, read_capped
from jobs.text.storable import json_of

CONNECT_SECONDS = 15
STREAM_TIMEOUT = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS)  # `ModelCall` minds the rest
BATCH_TIMEOUT = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=300)
MAX_LINE_BYTES, MAX_STREAM_BYTES = 10_000_000, 200_000_000
TICK, SHORTEST_REST = 0.1, 0.002  # seconds
REST_SHARE = 0.2  # of a stream's time so far, so that a quick reply stays quick
TRICKLE_BYTES = 16_000  # a read of more than this is worth its cost
DONE = b"data: [DONE]\n\n"
TOO_LONG = (
    f"The reply is over {MAX_STREAM_BYTES // 10**6} MB, or has a line of over {MAX_LINE_BYTES // 10**6} MB."
)

_sessions: WeakKeyDictionary[asyncio.AbstractEventLoop, aiohttp.ClientSession] = WeakKeyDictionary()


class Reader(Protocol):
    """Puts a reply together from the events of its stream."""

    def add(self, events: list[Json]) -> None: ...

    def end(self) -> None: ...


async def fetch(
    endpoint: Endpoint, url: str, headers: Mapping[str, str], seconds: float, body: Json | None = None
) -> Any:
    """GET some JSON or, with a body, POST for it."""
    async with await _answer(endpoint, url, headers, body, aiohttp.ClientTimeout(total=seconds)) as answer:
        return json.loads(await read_capped(answer))


async def send(
    endpoint: Endpoint, method: str, url: str, headers: Mapping[str, str], data: Any = None
) -> Any:
    """For a batch's routes, which take a form, a large body or none."""
    async with await _request(endpoint, method, url, headers, data, BATCH_TIMEOUT) as answer:
        return json.loads(await answer.read())


async def lines(endpoint: Endpoint, url: str, headers: Mapping[str, str]) -> AsyncIterator[Any]:
    """GET a file of JSON Lines, without holding all of it."""
    async with await _request(endpoint, "GET", url, headers, None, BATCH_TIMEOUT) as answer:
        rest = b""
        async for chunk in answer.content.iter_any():
            *whole, rest = (rest + chunk).split(b"\n")
            if len(rest) > MAX_LINE_BYTES:
                raise ProviderError(TOO_LONG, "refused")
            for line in filter(bytes.strip, whole):
                yield json.loads(line)
        if rest.strip():
            yield json.loads(rest)


async def stream(
    endpoint: Endpoint, url: str, headers: Mapping[str, str], body: Json, reply: Reply, reader: Reader
) -> None:
    """POST the body, and give the reader each of the events that come back."""
    if reply.traffic is not None:
        reply.note("sent", json.loads(encoded(body)))
    async with await _answer(endpoint, url, headers, body, STREAM_TIMEOUT) as answer:
        await _read(answer, reply, reader)
    reader.end()
    reply.announce()


async def _read(answer: aiohttp.ClientResponse, reply: Reply, reader: Reader) -> None:
    if answer.content_type == "application/json":
        raise refusal(None, json.loads(await read_capped(answer)), answer.headers)
    reply.accepted, events = True, Events(answer.content_type == "application/x-ndjson")
    began = reply.heard_at = time.monotonic()
    while True:
        chunk = await answer.content.readany()
        reply.heard_at = time.monotonic()
        _take(events.feed(chunk), reply, reader)
        if not chunk or (events.are_done and (answer.content.at_eof() or await _lingers(answer))):
            return
        if len(chunk) < TRICKLE_BYTES:
            await _let_packets_gather(answer, began)


def _take(events: list[Json], reply: Reply, reader: Reader) -> None:
    for event in events if reply.traffic is not None else ():
        reply.note("received", event)
    errors = [each for each in events if each.get("error") or each.get("type") == "error"]
    reader.add(events[: events.index(errors[0])] if errors else events)
    if errors:
        reply.turn_down()
        raise refusal(None, errors[0], {})
    reply.announce()


async def _let_packets_gather(answer: aiohttp.ClientResponse, began: float) -> None:
    """Stop reading until the next tick, since waking for each token costs far more than parsing it.

    All streams share the ticks, so one waking and one broadcast serve them all.
    """
    now = time.monotonic()
    seconds = min(TICK - now % TICK, REST_SHARE * (now - began))
    transport = answer.connection and answer.connection.transport
    if seconds < SHORTEST_REST or not (transport and transport.is_reading()):
        return
    transport.pause_reading()
    try:
        await asyncio.sleep(seconds)
    finally:
        if not transport.is_closing():
            transport.resume_reading()


async def _lingers(answer: aiohttp.ClientResponse) -> bool:
    """Whether the body stays open after its last event. If it ends, the connection can be reused."""
    try:
        async with asyncio.timeout(0.5):
            await answer.content.wait_eof()
    except (TimeoutError, aiohttp.ClientError):
        return True
    return False


def encoded(body: Json) -> bytes:
    """Serialise a request's body, whose lists may have items that are serialised already."""
    pieces = [b"{"]  # joined once, since a history is long
    for place, (name, value) in enumerate(body.items()):
        pieces += b',"' if place else b'"', name.encode(), b'":'
        if not (isinstance(value, list) and Serialised in map(type, value)):
            pieces.append(json_of(value))
            continue
        for at, each in enumerate(value):
            pieces += b"," if at else b"[", each.json if isinstance(each, Serialised) else json_of(each)
        pieces.append(b"]")
    return b"".join([*pieces, b"}"])


def _answer(
    endpoint: Endpoint,
    url: str,
    headers: Mapping[str, str],
    body: Json | None,
    timeout: aiohttp.ClientTimeout,
) -> Awaitable[aiohttp.ClientResponse]:
    if body:
        headers = {"Content-Type": "application/json", **headers}
        return _request(endpoint, "POST", url, headers, encoded(body), timeout)
    return _request(endpoint, "GET", url, headers, None, timeout)


async def _request(
    endpoint: Endpoint,
    method: str,
    url: str,
    headers: Mapping[str, str],
    data: Any,
    timeout: aiohttp.ClientTimeout,
) -> aiohttp.ClientResponse:
    """No redirect is followed, so the proxy is known now, and the session's middleware is not needed."""
    options: dict[str, Any] = {"allow_redirects": False, "proxy": proxy_for(url), "middlewares": ()}
    credentials = await credentials_for(endpoint, method, url, data)
    headers = with_own_headers(endpoint, {**headers, **credentials})
    answer = await session().request(method, url, data=data, headers=headers, timeout=timeout, **options)
    if answer.status < 300:
        return answer
    async with answer:
        said = (await read_capped(answer)).decode(errors="replace")
    if endpoint.cloud:  # AWS quotes the request that it expected, with the session's token
        said = masked(said, secrets_in(credentials))
    raise refusal(answer.status, json_or_text(said.encode()) or answer.reason, answer.headers)


def session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4)
        connector._factory = partial(_Handler, loop=loop)  # type: ignore[assignment]
        _sessions[loop] = client(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
    return _sessions[loop]


class _Handler(ResponseHandler):
    """aiohttp restarts its parser after each chunk that is read, paused or not, and each token is a chunk."""

    def resume_reading(self, *args: Any, **kwargs: Any) -> None:
        if self._reading_paused:
            super().resume_reading(*args, **kwargs)


class Events:
    """Parses server-sent events, or JSON Lines."""

    def __init__(self, are_lines: bool = False) -> None:
        self.are_lines = are_lines
        self.rest, self.size, self.are_done = b"", 0, False
        self.name, self.data = b"", list[bytes]()

    def feed(self, chunk: bytes) -> list[Any]:
        """The data of the events that are now complete. An empty chunk is the end of the stream."""
        if not chunk:
            return self._last() if self.rest or self.data or self.name else []
        self.size += len(chunk)
        if self.size > MAX_STREAM_BYTES or len(self.rest) > MAX_LINE_BYTES:
            raise ProviderError(TOO_LONG, "refused")
        if not (self.rest or self.data or self.name or self.are_lines) and (plain := self._plain(chunk)):
            return plain
        lines = (self.rest + chunk).splitlines(keepends=True)
        self.rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
        if self.are_lines:
            return [_parsed(line) for line in lines if line.strip()]
        events = []
        for line in map(bytes.strip, lines):
            if not line:
                if (event := self._end_event()) is not None:
                    events.append(event)
            elif line.startswith(b"data:"):
                self.data.append(line[5:])
            elif line.startswith(b"event:"):
                self.name = line[6:].strip()
        return events

    def _plain(self, chunk: bytes) -> list[Any]:
        """Most reads hold only whole events of one line each, and those are parsed in one go."""
        body = chunk.removesuffix(DONE)
        frames = body.split(b"\n\ndata: ")
        is_framed = body.startswith(b"data: ") and body.endswith(b"}\n\n") and b"\r" not in body
        if self.are_done or not is_framed or body.count(b"\n") != 2 * len(frames):
            return []
        frames[0] = frames[0].removeprefix(b"data: ")
        try:
            events = list(map(orjson.loads, frames))
        except orjson.JSONDecodeError:
            return []
        self.are_done = len(body) < len(chunk)
        return list(filter(None, events))

    def _last(self) -> list[Any]:
        """Some servers leave out the last blank line. An event that was cut off is left unread."""
        try:
            return self.feed(b"\n\n")
        except ValueError:
            return []

    def _end_event(self) -> Any:
        name, text, self.name, self.data = self.name, b"\n".join(self.data).strip(), b"", []
        self.are_done |= text.startswith(b"[DONE]")
        if name == b"error":
            return {"error": json_or_text(text) or "no reason given"}
        return _parsed(text) if text and not self.are_done and name != b"ping" else None


def _parsed(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:  # servers also send half of a surrogate pair, or of a UTF-8 sequence
        return json.loads(text.decode(errors="replace"))


def json_or_text(body: bytes) -> object:
    try:
        return json.loads(body)
    except ValueError:
        return body.decode(errors="replace").strip()
