"""A bound on the bodies that an MCP server sends over HTTP, which the SDK reads whole."""

from collections.abc import AsyncIterator

import httpx2


async def bound_body(limit: int, response: httpx2.Response) -> None:
    """A stream of events may go on for ever, and the SDK bounds each of them."""
    if response.headers.get("content-type", "").lower().startswith("text/event-stream"):
        return
    response.stream = _Unpacked(httpx2.Response(200, headers=response.headers, stream=response.stream), limit)
    response.headers.pop("content-encoding", None)


class _Unpacked(httpx2.AsyncByteStream):
    def __init__(self, packed: httpx2.Response, limit: int) -> None:
        self.packed, self.limit = packed, limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.packed.aiter_bytes():
            if (size := size + len(chunk)) > self.limit:
                raise httpx2.StreamError(f"It sent more than {self.limit:,} bytes.")
            yield chunk

    async def aclose(self) -> None:
        await self.packed.aclose()
