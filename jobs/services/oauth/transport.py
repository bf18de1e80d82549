"""HTTP for discovery, registration and tokens. A server chooses those addresses, so each is checked."""

import json
from collections.abc import Collection
from contextlib import suppress

import aiohttp
import httpx2
from mcp.client.oauth import OAuthError, OAuthUnavailableError
from yarl import URL

from jobs import network

UNPACKED = (b"content-encoding", b"content-length", b"transfer-encoding")


class CheckedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, given: Collection[str]) -> None:
        """The origins of the `given` addresses, which are an operator's, may be private."""
        self.given = {URL(each).origin() for each in given if each}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = URL(str(request.url), encoded=True)
        try:
            return await self._send(request, url)
        except aiohttp.ClientConnectorError as error:
            cause = error.os_error
            problem = f"Cannot reach {url.host}:{url.port}: {cause.strerror or cause}"
            if isinstance(cause, network.PrivateHost):
                raise OAuthError(problem) from None
            raise OAuthUnavailableError(problem, reason="network_error") from None
        except aiohttp.ClientError as error:
            raise httpx2.NetworkError(type(error).__name__) from None

    async def _send(self, request: httpx2.Request, url: URL) -> httpx2.Response:
        headers, body = request.headers.multi_items(), await request.aread()
        async with (
            network.client() if url.origin() in self.given else network.session_for(url) as session,
            session.request(
                request.method, url, headers=headers, data=body or None, allow_redirects=False
            ) as answer,
        ):
            content = b"" if answer.content_type == "text/event-stream" else await network.read_capped(answer)
            kept = [each for each in answer.raw_headers if each[0].lower() not in UNPACKED]
            return httpx2.Response(answer.status, headers=kept, stream=httpx2.ByteStream(content))


class PinnedTransport(CheckedTransport):
    """For an issuer whose metadata names another. Only the name that an operator has pinned is taken."""

    def __init__(self, given: Collection[str], issuer: str, published: str) -> None:
        super().__init__(given)
        self.issuer, self.published = issuer, published

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await super().handle_async_request(request)
        if "/.well-known/" not in request.url.path:
            return response
        content = await response.aread()
        with suppress(ValueError, AttributeError, RecursionError):  # the SDK says what is wrong with it
            metadata = json.loads(content)
            if same_issuer(metadata.get("issuer"), self.published):
                content = json.dumps(metadata | {"issuer": self.issuer}).encode()
        return httpx2.Response(
            response.status_code, headers=response.headers, stream=httpx2.ByteStream(content)
        )


def same_issuer(named: object, pinned: str) -> bool:
    return str(named).removesuffix("/") == pinned.removesuffix("/")
