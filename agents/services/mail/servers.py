"""What IMAP and SMTP share: a server's address, the connection to it, and logging in.

An error's first line is Nightcrew's. Any further lines are the server's, or a stranger's.
"""

import asyncio
import re
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from django.contrib.auth.models import User
from yarl import URL

from agents.catalog import NoEffect, TryLater
from agents.services.connecting import socket_to
from agents.services.oauth import access_token
from jobs.models import Service
from jobs.network import NOT_PUBLIC, PrivateHost, is_loopback
from jobs.text.masks import MASK

PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
CONNECT_SECONDS = 30


class LoginRefused(Exception):
    """Its message is the server's."""


@dataclass(frozen=True)
class Server:
    protocol: str
    host: str
    port: int
    user: str
    is_tls: bool  # from the start

    def __str__(self) -> str:
        return f"The {self.protocol.upper()} server {self.host}:{self.port}"

    def needs_starttls(self, connection: socket.socket) -> bool:
        return not (self.is_tls or is_loopback(connection.getpeername()[0]))

    def lacks_starttls(self) -> NoEffect:
        return NoEffect(f"{self} offers no STARTTLS, so no login was sent. Try {self.protocol}s://.")


def server_at(address: str, protocol: str, user: str = "") -> Server:
    """Raise a ValueError that says what is wrong. `user` logs in if the address names nobody."""
    advice = f"Give {protocol}s://HOST, or {protocol}://HOST for STARTTLS, with USER@ and :PORT if need be"
    try:
        url = URL(address)
        host, port, user = url.raw_host, url.explicit_port, url.user or user
    except ValueError:
        raise ValueError(advice) from None
    if url.password is not None:
        raise ValueError("Leave the password out of the address: it is not kept secret")
    is_whole = host and url.scheme in (protocol, f"{protocol}s") and url.path in ("", "/")
    if not is_whole or re.search(r"[\s?#]", address) or not user.isprintable():
        raise ValueError(advice)
    return Server(protocol, str(host), port or PORTS[url.scheme], user, url.scheme != protocol)


def imap_server(service: Service) -> Server:
    return server_at(service.base_url, "imap", service.options.address)


def smtp_server(service: Service) -> Server:
    return server_at(service.options.smtp_url, "smtp", imap_server(service).user)


@asynccontextmanager
async def reaching(service: Service, server: Server) -> AsyncIterator[None]:
    """Limit the time for connecting and logging in, and name the cause of a failure."""
    seconds = min(CONNECT_SECONDS, service.timeout / 2)
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        scheme = f"{server.protocol}{'' if server.is_tls else 's'}://"
        raise TryLater(f"{server} did not answer in {seconds:g} s. Its port may want {scheme}.") from None
    except PrivateHost:
        raise NoEffect(f"{server} may not be used: {NOT_PUBLIC}.") from None
    except OSError as error:
        cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise NoEffect(
                f"{server} has a certificate that is not trusted: {cause.verify_message}"
            ) from None
        if isinstance(cause, ssl.SSLError) and cause.reason == "WRONG_VERSION_NUMBER":
            raise NoEffect(f"{server} does not begin with TLS. Try {server.protocol}://.") from None
        raise TryLater(f"{server} cannot be reached: {cause.strerror or 'it hung up'}.") from None


@asynccontextmanager
async def connection_to(service: Service, server: Server) -> AsyncIterator[socket.socket]:
    """Yield a socket for a client to own. It is cut at the end, whatever the client is still doing."""
    async with reaching(service, server):
        connection = await socket_to(service, server.host, server.port)
    with connection.dup() as handle:
        try:
            yield connection
        finally:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)


async def log_in(
    service: Service, user: User, server: Server, attempt: Callable[[str], Awaitable[None]]
) -> None:
    """Make the attempt with the password, or with an access token and then with a new one."""
    secret = ""
    for _ in range(2 if service.oauth else 1):
        secret = await access_token(service, user, secret) if service.oauth else _password(service)
        try:
            return await attempt(secret)
        except LoginRefused as refusal:
            # A server may repeat what it was sent, in base64 too.
            words = re.sub(r"[A-Za-z0-9+/]{24,}=*", MASK, str(refusal).replace(secret, MASK))
    if re.match(r"\[(?:UNAVAILABLE|INUSE|LIMIT)\]|4\d\d ", words):
        raise TryLater(f"{server} takes no login just now.\n{words}")
    advice = "Check the OAuth scopes" if service.oauth else "Check the password: many want an app password"
    raise NoEffect(f"{server} refused the login of {server.user}. {advice}.\n{words}")


def _password(service: Service) -> str:
    if not (password := service.secrets.get("password")):
        raise NoEffect(f"The service {service} has no password. Give it again whenever a server changes.")
    return str(password)
