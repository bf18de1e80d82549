"""A connection to an MCP server, over streamable HTTP or stdio."""

import asyncio
import importlib
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import IO, Any

import httpx2

from jobs.models import McpGrant, McpServer
from jobs.network import httpx_options
from jobs.outcomes import Failed
from jobs.processes.environment import Environment
from jobs.processes.programs import STDERR_QUOTED, under_warden
from jobs.services.mcp import calls
from jobs.text.excerpts import head_and_tail
from jobs.text.masks import Masker

MESSAGE_BYTES, TEXT_LENGTH = 32_000_000, 1_000_000
ADVICE = {
    401: "The server does not accept the key in its secrets, which may have expired.",
    403: "The key in its secrets does not allow this.",
    429: "The server is limiting the rate of calls.",
}


class McpFailure(Failed):
    def __init__(self, message: str, rejection: httpx2.Response | None) -> None:
        super().__init__("mcp", message)
        self.rejection = rejection  # the answer to the latest request, if that was an error


class Link:
    def __init__(
        self, server: McpServer, environment: Environment, mcp_grant: McpGrant | None = None
    ) -> None:
        self.server, self.environment, self.mcp_grant = server, environment, mcp_grant
        # An error may quote, by itself, what follows `Bearer` or the like.
        credentials = [value.split()[-1] for value in server.secrets.values() if server.url and value.strip()]
        self.masker = Masker([*environment.secrets, *server.secrets.values(), *credentials])
        self.stderr: IO[str] | None = None
        self.refusal = ""  # the status of the latest request, if that was an error. The SDK does not tell it
        self.rejection: httpx2.Response | None = None  # that request's answer

    @asynccontextmanager
    async def connected(self, lifetime: float) -> AsyncIterator[Any]:
        """Yield the SDK's client. Any error is raised as a `Failed` that quotes the server."""
        sdk = "jobs.services.mcp.oauth" if self.mcp_grant else "mcp"
        await asyncio.to_thread(importlib.import_module, sdk)  # it takes a second
        with tempfile.TemporaryFile("a+") as self.stderr:
            try:
                async with self._client(lifetime) as client:
                    yield client
            except Exception as error:
                raise self.failure(error) from None

    @asynccontextmanager
    async def _client(self, lifetime: float) -> AsyncIterator[Any]:
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client
        from mcp.client.streamable_http import streamable_http_client

        # To check a result the SDK lists the tools after the call, and so may fail a call that has succeeded.
        client_of = partial(Client, validate_tool_results=False)
        if url := self.server.url:
            http = self._http(lifetime)
            transport = streamable_http_client(url, http_client=http, max_sse_event_size=MESSAGE_BYTES)
            async with http, client_of(transport) as client:
                yield client
            return
        variables = self.environment.variables | self.server.secrets
        (program, *arguments), folder = under_warden(
            self.server.argv, None, variables.get("PATH"), lifetime, longest_line=MESSAGE_BYTES
        )
        parameters = StdioServerParameters(command=program, args=arguments, env=variables, cwd=folder)
        async with client_of(stdio_client(parameters, errlog=self.stderr)) as client:  # type: ignore[arg-type]
            yield client

    def _http(self, lifetime: float) -> httpx2.AsyncClient:
        hooks: dict[str, list[Any]] = {
            "request": [calls.note_request],
            "response": [calls.note_response, self._note_status, partial(bound_body, MESSAGE_BYTES)],
        }
        options: dict[str, Any] = {"headers": self.server.secrets, "timeout": lifetime}
        options |= httpx_options(self.server.url)
        if self.mcp_grant is None:
            return httpx2.AsyncClient(event_hooks=hooks, **options)
        from jobs.services.mcp.oauth import AuthorizedClient

        hooks["request"].append(self._note_token)
        return AuthorizedClient(self.mcp_grant, event_hooks=hooks, **options)

    async def _note_token(self, request: httpx2.Request) -> None:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.masker.secrets:
            self.masker = Masker([*self.masker.secrets, token])

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            status, wait = response.status_code, response.headers.get("retry-after", "")
            advice = "" if self.mcp_grant and status in (401, 403) else ADVICE.get(status, "")
            advice += f" It asks for a wait of {wait} s." if wait.isdigit() else ""
            self.refusal = f"HTTP {status} {response.reason_phrase}. {advice}" if status >= 400 else ""
            self.rejection = response if status >= 400 else None

    def failure(self, error: BaseException) -> Failed:
        if isinstance(error, BaseExceptionGroup):
            return self.failure(error.exceptions[0])
        if isinstance(error, Failed):
            return error
        words = self.masker.mask(f"{str(error).rstrip('.') or type(error).__name__}.")
        return McpFailure(
            f"{self.server}: {words} {self.refusal}{self._last_words()}".strip(), self.rejection
        )

    def _last_words(self) -> str:
        if self.stderr is None or self.stderr.closed:
            return ""
        start = max(0, os.fstat(self.stderr.fileno()).st_size - TEXT_LENGTH)
        said = os.pread(self.stderr.fileno(), TEXT_LENGTH, start).decode(errors="replace")
        return self.masker.mask(said).strip()[-STDERR_QUOTED:]

    def text_of(self, answer: Any) -> str:
        parts = [getattr(part, "resource", part) for part in answer.content]
        lines = [
            getattr(part, "text", None) or f"[{whole.type} {getattr(part, 'uri', '')}".strip() + "]"
            for whole, part in zip(answer.content, parts, strict=True)
            if getattr(part, "text", None) != ""
        ]
        return head_and_tail(self.masker.mask("\n".join(lines)), TEXT_LENGTH)


async def bound_body(limit: int, response: httpx2.Response) -> None:
    """Limit a response's size after decompression. Event streams are exempt: the SDK limits each event."""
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
