"""Every HTTP client is made here. An address that a user or a model chose must not lead to a private host."""

import asyncio
import contextlib
import hashlib
import ipaddress
import re
import socket
import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache, partial
from typing import Any

import aiohappyeyeballs
import aiohttp
from django.core.exceptions import ValidationError
from django.utils import timezone
from yarl import URL

from jobs.conf import conf

NAT64 = ipaddress.ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")

MAX_BYTES = 5_000_000
MAX_DIGESTED_BYTES = 100_000_000
MAX_REDIRECTS = 10
TIMEOUT = aiohttp.ClientTimeout(total=30, sock_read=30)
USER_AGENT = {"User-Agent": "Nightcrew"}
# After these, none of the request has been sent.
NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
REDIRECTS = (301, 302, 303, 307, 308)
NOT_PUBLIC = "it is not a public address, and not listed in NIGHTCREW_PRIVATE_HOSTS"

# In asyncio's few threads, one command's slow look-ups would hold up every run of the worker.
_resolvers = ThreadPoolExecutor(64, "resolver")


class PrivateHost(OSError):
    pass


def is_turned_away(status: int) -> bool:
    """Whether a server that answers with this status has certainly not carried out the request."""
    return status in (301, 307, 308, 501, 503) or 400 <= status < 500


def asks_to_wait(status: int, headers: Mapping[str, str]) -> bool:
    """Whether a request that was turned away may be sent again later. Some rate limits answer 403."""
    return status in (408, 425, 429, 503) or (400 <= status < 500 and retry_after(headers) is not None)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a Retry-After header asks for, as a number or as a date."""
    if re.fullmatch(r"\d+(\.\d+)?", header := headers.get("retry-after", "")):
        return float(header)
    try:
        date = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return (date.replace(tzinfo=date.tzinfo or UTC) - timezone.now()).total_seconds()


def is_public(host: str) -> bool:
    address = ipaddress.ip_address(host)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        if address not in GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast


def validate_url(address: str) -> None:
    """Django's URLValidator refuses a host with no dots, such as a container's name."""
    try:
        url = URL(address)
        valid = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        valid = False
    if not valid or any(character.isspace() for character in address):
        raise ValidationError("Give an http or https address.")
    if url.user or url.password:
        raise ValidationError("Leave logins out of the address: it is not kept secret.")


def validate_base_url(address: str) -> None:
    validate_url(address)
    if "?" in address or "#" in address:
        raise ValidationError("Leave the query and any # out of the address: it is not kept secret.")


def validate_public_url(address: str) -> None:
    """Refuse a private IP address early, without DNS. `session_for` checks again on connecting."""
    validate_url(address)
    url = URL(address)
    with contextlib.suppress(ValueError):
        if (url.raw_host, url.port) not in conf.private_hosts and not is_public(url.raw_host or ""):
            raise ValidationError(
                f"{url.host}:{url.port} is not public, nor listed in NIGHTCREW_PRIVATE_HOSTS."
            )


def is_plainly_private(url: URL) -> bool:
    """Whether the host shows it without DNS, in any scheme. With no known port, any listed one will do."""
    host = url.raw_host or ""
    if any(host == listed and url.port in (port, None) for listed, port in conf.private_hosts):
        return False
    try:
        return not is_public(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def client(
    *, middlewares: Sequence[aiohttp.ClientMiddlewareType] = (), **options: Any
) -> aiohttp.ClientSession:
    """A session for addresses that the operator has given. It obeys the proxy variables."""
    return aiohttp.ClientSession(headers=USER_AGENT, middlewares=[_by_proxy, *middlewares], **options)


def httpx_options(address: str) -> dict[str, Any]:
    """What makes an SDK's httpx client for this address take the same proxy and certificates as `client`."""
    return {"proxy": proxy_for(address), "verify": certificates(), "trust_env": False}


def session_for(url: URL) -> aiohttp.ClientSession:
    """A session for one request to a URL that a user or a model chose. Follow a redirect with a new one.

    It takes no proxy, which would look the name up itself, and could so be led to a private host.
    """
    connector = aiohttp.TCPConnector(socket_factory=socket_factory_for(url))
    return aiohttp.ClientSession(headers=USER_AGENT, connector=connector)


@lru_cache(maxsize=256)
def proxy_for(address: str | URL) -> str | None:
    """Find the proxy in HTTPS_PROXY and the like, once. aiohttp would use a thread for each request."""
    url, proxies = URL(address), urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or is_loopback(url.host or "") or urllib.request.proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def _by_proxy(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    proxy = proxy_for(request.url.origin())
    request.proxy = URL(proxy) if proxy else None
    return await send(request)


@cache
def certificates() -> ssl.SSLContext:
    """Loading them for each client would hold up the worker."""
    return ssl.create_default_context()


async def connect(url: URL, listed_too: bool = True, anywhere: bool = False) -> socket.socket:
    """Connect to the URL's host and port, under the same rule unless the options tighten or lift it."""
    look_up = partial(socket.getaddrinfo, url.raw_host, url.port, type=socket.SOCK_STREAM)
    addresses = await asyncio.get_running_loop().run_in_executor(_resolvers, look_up)
    factory = socket_factory_for(url) if listed_too else partial(_public_socket, listed_too=False)
    return await aiohappyeyeballs.start_connection(
        addresses, happy_eyeballs_delay=0.25, socket_factory=None if anywhere else factory
    )


def socket_factory_for(url: URL) -> aiohttp.SocketFactoryType | None:
    """Checking at the socket means that neither a literal address nor a changing DNS answer evades it."""
    return None if (url.raw_host, url.port) in conf.private_hosts else _public_socket


def _public_socket(address: aiohttp.AddrInfoType, listed_too: bool = True) -> socket.socket:
    family, kind, protocol, _, (host, port, *_) = address
    if not is_public(str(host)) and not (listed_too and (host, port) in conf.private_hosts):
        raise PrivateHost(0, NOT_PUBLIC)
    return socket.socket(family, kind, protocol)


class FetchError(Exception):
    def __init__(self, message: str, is_plain: bool = False) -> None:
        super().__init__(message)
        # Whether the message is free of anything that the server wrote, such as a redirect's address.
        self.is_plain = is_plain


@dataclass(frozen=True)
class Download:
    url: str
    content_type: str
    charset: str | None
    body: bytes
    cut_short: bool


async def digest_in(answer: aiohttp.ClientResponse) -> str:
    """Return the SHA-256 of its body, without keeping the body."""
    digest, size = hashlib.sha256(), 0
    async for chunk in answer.content.iter_chunked(65_536):
        digest.update(chunk)
        if (size := size + len(chunk)) > MAX_DIGESTED_BYTES:
            raise FetchError(f"{answer.url} is larger than {MAX_DIGESTED_BYTES // 10**6} MB.")
    return digest.hexdigest()


def validators_of(answer: aiohttp.ClientResponse) -> dict[str, str]:
    """Return the headers that ask for this answer's body only if it has changed."""
    modified = answer.headers.get("Last-Modified", "")
    # A date has whole seconds, so a second change within this one would go unseen.
    is_settled = modified != answer.headers.get("Date")
    found = {
        "If-None-Match": answer.headers.get("ETag", ""),
        "If-Modified-Since": modified if is_settled else "",
    }
    return {name: text for name, text in found.items() if text and text.isascii() and text.isprintable()}


def download_of(answer: aiohttp.ClientResponse, body: bytes) -> Download:
    url, cut_short = str(answer.url), len(body) > MAX_BYTES
    return Download(url, answer.content_type, answer.charset, body[:MAX_BYTES], cut_short)


@asynccontextmanager
async def answer_from(
    address: str, timeout: aiohttp.ClientTimeout, validators: Mapping[str, str] | None = None
) -> AsyncIterator[aiohttp.ClientResponse]:
    """GET the address, following redirects. Any failure, even in reading the body, is a FetchError.

    With the `validators_of` an earlier answer, this one may be a 304.
    """
    try:
        async with _followed(URL(address.strip()), timeout, validators) as answer:
            yield answer
    except aiohttp.ServerTimeoutError:
        raise FetchError(f"{address} was silent for {timeout.sock_read:g} s.", is_plain=True) from None
    except TimeoutError:
        raise FetchError(f"{address} took more than {timeout.total:g} s.", is_plain=True) from None
    except aiohttp.ClientConnectorError as error:
        raise FetchError(
            f"Cannot reach {error.host}:{error.port}: {error.strerror or error.os_error}.",
            is_plain=error.host in address.lower(),
        ) from None
    except (aiohttp.ClientError, ValueError) as error:
        raise FetchError(f"Cannot fetch {address}: {error}") from None


@asynccontextmanager
async def _followed(
    url: URL, timeout: aiohttp.ClientTimeout, validators: Mapping[str, str] | None
) -> AsyncIterator[aiohttp.ClientResponse]:
    jar = aiohttp.CookieJar(unsafe=True)  # some sites redirect until they get their cookie back
    for redirects in range(MAX_REDIRECTS + 1):
        if url.scheme not in ("http", "https") or not url.host:
            raise FetchError(f"{url} is not an http or https address.", is_plain=not redirects)
        cookies = jar.filter_cookies(url)
        async with (
            session_for(url) as session,
            session.get(
                url, allow_redirects=False, timeout=timeout, cookies=cookies, headers=validators
            ) as answer,
        ):
            if answer.status in REDIRECTS and "Location" in answer.headers:
                jar.update_cookies(answer.cookies, url)
                url = url.join(URL(answer.headers["Location"]))
            elif answer.status >= 300 and not (validators and answer.status == 304):
                raise FetchError(f"{url} answered HTTP {answer.status}.", is_plain=not redirects)
            else:
                yield answer
                return
    raise FetchError(f"The address redirects more than {MAX_REDIRECTS} times.")


async def read_capped(answer: aiohttp.ClientResponse) -> bytes:
    """Read the body, stopping once it exceeds MAX_BYTES after decompression."""
    body = bytearray()
    while len(body) <= MAX_BYTES and (chunk := await answer.content.read(65_536)):
        body += chunk
    return bytes(body)
