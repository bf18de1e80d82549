"""Reaching a service. An operator's may be anywhere, and a user's own only on a public host."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from agents.catalog import NoEffect, TryLater
from jobs import network
from jobs.models import Service

CONNECT_SECONDS = 15


class Unanswered(Exception):
    def __init__(self, message: str, was_sent: bool, is_lasting: bool = False) -> None:
        super().__init__(message)
        self.was_sent = was_sent
        self.is_lasting = is_lasting  # a person has to put something right

    def as_harmless(self) -> NoEffect:
        """Return the error for a request that only reads, or that was not sent."""
        return (NoEffect if self.is_lasting else TryLater)(str(self))


async def socket_to(service: Service, host: str, port: int) -> socket.socket:
    """Connect, or raise an OSError."""
    return await network.connect(URL.build(scheme="tcp", host=host, port=port), anywhere=not service.owner_id)


def session_to(
    service: Service,
    url: URL,
    before_sending: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0),
    is_registered: bool = True,
) -> aiohttp.ClientSession:
    """Return a session for this URL's host and port. It repeats no request, and a failure is Unanswered.

    A host that was not registered, such as a redirect's, has to be public for an operator's service too.
    """
    timeout = aiohttp.ClientTimeout(sock_connect=min(CONNECT_SECONDS, service.timeout / 2))
    if is_registered and not service.owner_id:
        return network.client(connector=_Connector(before_sending), timeout=timeout, middlewares=[_once])
    connector = _Connector(before_sending, socket_factory=network.socket_factory_for(url))
    return aiohttp.ClientSession(
        headers=network.USER_AGENT, connector=connector, timeout=timeout, middlewares=[_once]
    )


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


async def _once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Change the error's type, or aiohttp would send a PUT or a DELETE again when a connection breaks."""
    try:
        return await send(request)
    except network.NOT_CONNECTED as error:
        problem = f"Cannot reach {request.url.origin()}: {_why_unreachable(error)}."
        is_lasting = isinstance(error, ssl.SSLCertVerificationError) or network.NOT_PUBLIC in problem
        raise Unanswered(problem, was_sent=False, is_lasting=is_lasting) from None
    except (aiohttp.ClientError, OSError) as error:  # its words may quote the headers
        raise Unanswered(f"No answer came ({type(error).__name__}).", was_sent=True) from None


def _why_unreachable(error: Exception) -> str:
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
