"""Calling a registered service. No redirect takes a call or its key off the base URL."""

import asyncio
import contextlib
import io
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from django.contrib.auth.models import User
from multidict import CIMultiDict
from yarl import URL

from agents.services import oauth
from agents.services.http.answers import ServiceResponse, location_of, read_answer
from agents.services.http.bodies import Body
from agents.services.http.effects import effect_of
from agents.services.http.masks import spellings_of
from agents.services.http.paths import path_within, url_for
from jobs.models import Service
from jobs.network import (
    MAX_BYTES,
    MAX_REDIRECTS,
    NOT_CONNECTED,
    REDIRECTS,
    USER_AGENT,
    client,
    socket_factory_for,
)

CONNECT_SECONDS = 15


class Unanswered(Exception):
    def __init__(self, message: str, was_sent: bool) -> None:
        super().__init__(message)
        self.was_sent = was_sent


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: Body = field(default_factory=Body)
    key: str = ""  # its Idempotency-Key, which only a change has
    longest_text: int = MAX_BYTES  # the bytes that are read of an answer that is not a file
    conditions: dict[str, str] = field(default_factory=dict)  # headers such as If-None-Match


class _Connector(aiohttp.TCPConnector):
    """Awaits a function once there is a connection, before any of the request is written to it."""

    def __init__(self, before_sending: Callable[[], Awaitable[None]], **options: Any) -> None:
        super().__init__(**options)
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


def sending_once(
    service: Service, before_sending: Callable[[], Awaitable[None]], public: URL | None = None
) -> aiohttp.ClientSession:
    """Return a session that never repeats a request, and raises Unanswered when one fails.

    With `public`, it is for that URL alone, and keeps the rules of `jobs.network.session_for`.
    """
    timeout = aiohttp.ClientTimeout(sock_connect=min(CONNECT_SECONDS, service.timeout / 2))
    if public is None:
        return client(connector=_Connector(before_sending), timeout=timeout, middlewares=[_once])
    connector = _Connector(before_sending, socket_factory=socket_factory_for(public))
    return aiohttp.ClientSession(
        headers=USER_AGENT, connector=connector, timeout=timeout, middlewares=[_once]
    )


async def call(
    service: Service,
    user: User,
    request: Request,
    before_sending: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0),
) -> ServiceResponse:
    """Send the request, and return its answer with the secrets masked, whatever its status.

    It is sent again only with a new token, after a 401, which says that it was not carried out.
    """
    tokens = [await oauth.access_token(service, user)] if service.oauth else []
    async with sending_once(service, before_sending) as session:
        session.headers["Accept"] = "application/json, */*;q=0.5"
        answer = await _follow(session, service, request, tokens)
        if tokens and answer.status == 401:
            tokens.append(await oauth.access_token(service, user, rejected=tokens[0]))
            answer = await _follow(session, service, request, tokens)
        return answer


async def _follow(
    session: aiohttp.ClientSession, service: Service, request: Request, tokens: list[str]
) -> ServiceResponse:
    """Only a GET that reads follows redirects, and only to what it could have asked for itself."""
    secrets = [(name, value.strip()) for name, value in service.secrets.items()]
    secrets += [("Authorization", f"Bearer {token}") for token in tokens]
    headers, url = CIMultiDict(request.conditions), url_for(service, request.path)
    for name, value in [*secrets, *request.body.headers.items(), ("Idempotency-Key", request.key)]:
        headers.update({name: value} if value else {})
    for _ in range(MAX_REDIRECTS + 1):
        content = io.BytesIO(request.body.content) if request.body.headers else None
        async with session.request(
            request.method, url, data=content, headers=headers, allow_redirects=False
        ) as answer:
            if request.method != "GET" or request.key or not (onward := _redirect_within(service, answer)):
                found = await read_answer(answer, spellings_of(secrets), request.longest_text)
                if found.broke_off and not request.key:
                    raise Unanswered("The answer broke off.", was_sent=True)
                return found
        url = onward
    raise Unanswered(f"{service} redirects more than {MAX_REDIRECTS} times.", was_sent=True)


async def _once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Change the error's type, or aiohttp would send a PUT or a DELETE again when a connection breaks."""
    try:
        return await send(request)
    except NOT_CONNECTED as error:
        raise Unanswered(
            f"Cannot reach {request.url.origin()}: {why_unreachable(error)}.", was_sent=False
        ) from None
    except (aiohttp.ClientError, OSError) as error:  # its words may quote the headers
        raise Unanswered(f"No answer came ({type(error).__name__}).", was_sent=True) from None


def why_unreachable(error: Exception) -> str:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "").rstrip(".")
            return f"its TLS certificate is not accepted ({reason})"
        case aiohttp.ClientSSLError():
            return "it does not speak TLS on this port, or only an old version"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}"
        case aiohttp.ClientProxyConnectionError():
            return f"the proxy {error.host}:{error.port} cannot be reached"
        case aiohttp.ClientConnectorDNSError():
            return "its name is not found"
        case aiohttp.ClientConnectorError() if isinstance(error.os_error, ConnectionRefusedError):
            return "it refuses the connection"
        case TimeoutError():
            return "it does not take the connection in time"
    return getattr(error, "strerror", None) or type(error).__name__


def _redirect_within(service: Service, answer: aiohttp.ClientResponse) -> URL | None:
    with contextlib.suppress(ValueError):
        if answer.status in REDIRECTS and (path := path_within(service, location_of(answer))) is not None:
            return url_for(service, path) if effect_of(service, "GET", path) == "read" else None
    return None
