"""Calling a registered service. No path, redirect or encoding takes a call or its key off the base URL."""

import asyncio
import base64
import contextlib
import re
import unicodedata
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from jobs.models import Service
from jobs.network import MAX_BYTES, MAX_REDIRECTS, NOT_CONNECTED, REDIRECTS, client, read_capped
from jobs.text.encodings import decode, is_binary
from jobs.text.masks import MASK

CONNECT_SECONDS = 15
MAX_PATH_LENGTH, MAX_DECODINGS = 8000, 4
# A shorter value is masked only if its header's name marks it as a secret. Masking "1" would garble answers.
SHORTEST_SECRET = 8
CREDENTIAL = re.compile(r"auth|key|token|secret|pass|cookie|sign", re.IGNORECASE)
PLAIN_HEADERS = re.compile(r"accept.*|content-type|prefer|user-agent|.*version", re.IGNORECASE)
ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


class Unanswered(Exception):
    def __init__(self, message: str, was_sent: bool) -> None:
        super().__init__(message)
        self.was_sent = was_sent


@dataclass(frozen=True)
class ServiceResponse:
    status: int
    text: str  # its status, a few headers and its body, with the service's secrets masked
    headers: Mapping[str, str]


class _Connector(aiohttp.TCPConnector):
    """Awaits a function once there is a connection, before any of the request is written to it."""

    def __init__(self, before_sending: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self.before_sending = before_sending

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **options: Any) -> Connection:
        connection = await super().connect(req, *args, **options)
        try:
            await self.before_sending()
            if connection.closed:
                raise Unanswered(f"{req.url.origin()} hung up before the call was sent.", was_sent=False)
        except BaseException:
            connection.close()
            raise
        return connection


def checked_path(path: str) -> str:
    """Return the path and query as they follow the base URL. Raise ValueError if they lead elsewhere."""
    if len(path) > MAX_PATH_LENGTH:
        raise ValueError(f"May have {MAX_PATH_LENGTH:,} characters at most")
    if re.match(r"[a-z][a-z0-9+.-]*://|//", path, re.IGNORECASE):
        raise ValueError("Give a path such as /issues, or an address under the service's base URL")
    if re.search(r"[#\x00-\x1f\x7f-\x9f]", path):
        raise ValueError("May not hold a # or a control character")
    route, _, query = path.partition("?")
    if re.search(r"%(?:25)*(?:u[0-9a-f]{4}|00|c[01]|e0%80|f0%80)", route, re.IGNORECASE):
        raise ValueError("May not hold %00, %u or overlong UTF-8, which servers read in different ways")
    if _climbs(route):
        raise ValueError("May not hold . or .. as a step, in any spelling, since it could leave the service")
    if any(re.match(r"[_. +]method=", unquote(each), re.IGNORECASE) for each in re.split("[&;]", query)):
        raise ValueError("May not override the method")
    return path if path.startswith(("/", "?")) or not path else f"/{path}"


def _climbs(route: str) -> bool:
    """Whether any server might read a step as `..`. Some decode twice, or accept a backslash or `..;`."""
    for _ in range(MAX_DECODINGS):
        route = unicodedata.normalize("NFKC", unquote(route))
    return unquote(route) != route or bool(
        re.search(r"(?:^|[/\\])[\s\0]*\.[\s\0]*\.?[\s\0]*(?:$|[/\\;?#])", route)
    )


def path_within(service: Service, address: str) -> str | None:
    """Return what follows the base URL in a whole address, or None if that is elsewhere."""
    rest = address.removeprefix(_base_of(service))
    return rest if rest != address and rest[:1] in ("", "/", "?") else None


def url_for(service: Service, path: str) -> URL:
    return URL(_base_of(service) + quote(checked_path(path), safe="/%?:@!$&'()*+,;=[]"), encoded=True)


def _base_of(service: Service) -> str:
    return str(URL(service.base_url)).rstrip("/")


async def call(
    service: Service,
    method: str,
    path: str,
    body: object,
    key: str,
    before_sending: Callable[[], Awaitable[None]],
) -> ServiceResponse:
    """Send one request. Only a GET follows redirects, and only within the base URL. `key` is for a change."""
    secrets = {name: value.strip() for name, value in service.secrets.items()}
    timeout = aiohttp.ClientTimeout(sock_connect=min(CONNECT_SECONDS, service.timeout / 2))
    url, masker = url_for(service, path), _spellings_of(secrets)
    async with client(connector=_Connector(before_sending), timeout=timeout, middlewares=[_once]) as session:
        session.headers["Accept"] = "application/json, */*;q=0.5"
        for _ in range(MAX_REDIRECTS + 1):
            sent = secrets | ({"Idempotency-Key": key} if key else {})
            async with session.request(method, url, json=body, headers=sent, allow_redirects=False) as answer:
                if method != "GET" or not (onward := _redirect_within(service, answer)):
                    return ServiceResponse(answer.status, await _described(answer, masker), answer.headers)
            url = onward
    raise Unanswered(f"{service} redirects more than {MAX_REDIRECTS} times.", was_sent=True)


async def _once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Change the error's type, or aiohttp would send a PUT or a DELETE again when a connection breaks."""
    try:
        return await send(request)
    except NOT_CONNECTED as error:
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise Unanswered(f"Cannot reach {request.url.origin()}: {reason}.", was_sent=False) from None
    except (aiohttp.ClientError, OSError) as error:  # its words may quote the headers
        raise Unanswered(f"No answer came ({type(error).__name__}).", was_sent=True) from None


def _redirect_within(service: Service, answer: aiohttp.ClientResponse) -> URL | None:
    with contextlib.suppress(ValueError):
        if answer.status in REDIRECTS and (path := path_within(service, _location_of(answer))) is not None:
            return url_for(service, path)
    return None


def _location_of(answer: aiohttp.ClientResponse) -> str:
    with contextlib.suppress(KeyError, ValueError):
        return str(answer.url.join(URL(answer.headers["Location"], encoded=True)).with_fragment(None))
    return ""


async def _described(answer: aiohttp.ClientResponse, masker: re.Pattern[str]) -> str:
    shown = {name: answer.headers.get(name) for name in ("Link", "Retry-After")} | {
        "Location": _location_of(answer)
    }
    lines = [f"HTTP {answer.status} {answer.reason or ''}".strip()]
    lines += [f"{name}: {value}" for name, value in shown.items() if value]
    try:
        content = await read_capped(answer)
    except aiohttp.ClientError as error:
        if answer.method == "GET":
            raise Unanswered(f"The answer broke off ({type(error).__name__}).", was_sent=True) from None
        content = b"[The rest of the answer was lost.]"
    return await asyncio.to_thread(_masked, "\n".join(lines), content, masker)


def _masked(head: str, content: bytes, masker: re.Pattern[str]) -> str:
    body = f"[{len(content):,} bytes that are not text]" if is_binary(content) else decode(content)
    text = masker.sub(MASK, f"{head}\n\n{body}".strip())
    if len(content) > MAX_BYTES:  # the cut may have gone through a key
        return f"{text[:-10_000]}\n[Only the first {MAX_BYTES // 10**6} MB were read.]"
    return text


def _spellings_of(headers: dict[str, str]) -> re.Pattern[str]:
    """Match each secret, and each credential within one, however JSON, a URL or HTML escapes it."""
    secrets = set()
    for name, value in headers.items():
        scheme, _, credential = value.rpartition(" ")
        parts = {value, credential, *re.findall(r"""=["']?([^\s"';,=]+)""", value)}
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                login = base64.b64decode(credential).decode()
                parts |= {login, *login.split(":", 1)}
        if not PLAIN_HEADERS.fullmatch(name):
            secrets |= {each for each in parts if len(each) >= SHORTEST_SECRET}
            secrets |= {credential} if CREDENTIAL.search(name) else set()
    longest_first = sorted(filter(None, secrets), key=len, reverse=True)
    return re.compile("|".join("".join(map(_spellings, each)) for each in longest_first) or "(?!)")


def _spellings(character: str) -> str:
    if character.isalnum():
        return character
    code, entity = ord(character), f"|&{ENTITIES[character]};" if character in ENTITIES else ""
    plain = r"[ +]" if character == " " else re.escape(character)
    return (
        rf"(?i:\\{{0,4}}{plain}|%(?:25)?{code:02x}|\\{{1,4}}u{code:04x}|&#0*{code};|&#x0*{code:x};{entity})"
    )
