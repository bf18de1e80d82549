"""Downloading from public hosts, within limits."""

from dataclasses import dataclass

import aiohttp
from yarl import URL

from jobs.network import session_for

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 10
TIMEOUT = aiohttp.ClientTimeout(total=30)
REDIRECTS = (301, 302, 303, 307, 308)


class FetchError(Exception):
    pass


@dataclass(frozen=True)
class Download:
    url: str
    content_type: str
    charset: str | None
    body: bytes
    cut_short: bool


async def fetch(address: str) -> Download:
    try:
        return await _follow(URL(address.strip()))
    except TimeoutError:
        raise FetchError(f"{address} took more than {TIMEOUT.total:g} s.") from None
    except aiohttp.ClientConnectorError as error:
        raise FetchError(
            f"Cannot reach {error.host}:{error.port}: {error.strerror or error.os_error}."
        ) from None
    except (aiohttp.ClientError, ValueError) as error:
        raise FetchError(f"Cannot fetch {address}: {error}") from None


async def _follow(url: URL) -> Download:
    for _ in range(MAX_REDIRECTS + 1):
        if url.scheme not in ("http", "https") or not url.host:
            raise FetchError(f"{url} is not an http or https address.")
        async with (
            session_for(url) as session,
            session.get(url, allow_redirects=False, timeout=TIMEOUT) as answer,
        ):
            if answer.status in REDIRECTS and "Location" in answer.headers:
                url = url.join(URL(answer.headers["Location"]))
            elif answer.status >= 300:
                raise FetchError(f"{url} answered HTTP {answer.status}.")
            else:
                body = await read_capped(answer)
                return Download(
                    str(url), answer.content_type, answer.charset, body[:MAX_BYTES], len(body) > MAX_BYTES
                )
    raise FetchError(f"The address redirects more than {MAX_REDIRECTS} times.")


async def read_capped(answer: aiohttp.ClientResponse) -> bytes:
    """Stop once past the limit, which counts bytes after decompression."""
    body = bytearray()
    while len(body) <= MAX_BYTES and (chunk := await answer.content.read(65_536)):
        body += chunk
    return bytes(body)
