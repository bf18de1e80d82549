"""The `mcp_tool` job: one call to a registered MCP server."""

import asyncio
import importlib
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from pydantic import Field

from jobs.models import McpServer
from jobs.outcomes import Failed
from jobs.processes.environment import environment_for
from jobs.processes.output import Masker
from jobs.processes.running import STDERR_QUOTED, guarded
from jobs.registry import job
from jobs.schemas import Schema, Seconds, Text
from jobs.text import head_and_tail, map_strings
from jobs.timing import time_limit
from jobs.worker.attempt import Attempt
from jobs.worker.database import query

TEXT_LENGTH = 1_000_000


class McpInput(Schema):
    server: Text
    tool: Text
    arguments: dict[str, Any] = Field(default_factory=dict)
    timeout: Seconds | None = Field(default=None, description="300 by default. The task's holds too.")


class McpResult(Schema):
    text: str
    structured: Any = None


def find_server(principal: User, input: McpInput) -> McpServer:
    server = McpServer.objects.filter(name=input.server).first()
    if server is None:
        raise ValidationError({"input": f"server: No MCP server is named {input.server!r}."})
    if not server.usable_by(principal):
        raise PermissionDenied(f"{principal} may not use the MCP server {server}.")
    return server


@job("mcp_tool", check=find_server, times_itself=True)
async def run_mcp_tool(attempt: Attempt, input: McpInput) -> McpResult:
    run, timeout = attempt.run, time_limit(attempt.run, input.timeout, 300)
    server = await query(find_server, run.principal, input)
    environment = await query(environment_for, run, attempt.fence)
    masker = Masker([*environment.secrets, *server.secrets.values(), *_credentials(server)])
    await asyncio.to_thread(importlib.import_module, "mcp")  # it takes a second
    await attempt.proceed()
    await attempt.write(run.show_activity, f"Calling {input.tool} on {server}")
    with tempfile.TemporaryFile("w+", errors="replace") as stderr:
        try:
            async with (
                asyncio.timeout(timeout),
                _connected(server, environment.variables, stderr, timeout) as client,
            ):
                answer = await client.call_tool(input.tool, input.arguments)
        except Failed:
            raise
        except TimeoutError:
            raise Failed("timeout", f"{server} did not answer in {timeout:g} s.") from None
        except Exception as error:
            stderr.seek(0)
            said = masker.mask(stderr.read(TEXT_LENGTH)).strip()[-STDERR_QUOTED:]
            raise Failed("mcp", f"{server}: {masker.mask(_innermost(error))} {said}".strip()) from None
    result = _result(answer, masker)
    if answer.is_error:
        raise Failed("mcp", f"{input.tool} failed: {head_and_tail(result.text, STDERR_QUOTED)}", result)
    return result


@asynccontextmanager
async def _connected(
    server: McpServer, variables: dict[str, str], stderr: Any, timeout: float
) -> AsyncIterator[Any]:
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if server.url:
        async with (
            httpx2.AsyncClient(headers=server.secrets, timeout=timeout) as http,
            Client(streamable_http_client(server.url, http_client=http)) as client,
        ):
            yield client
        return
    variables = variables | server.secrets
    (program, *arguments), folder = guarded(server.argv, None, variables.get("PATH"), timeout)
    parameters = StdioServerParameters(command=program, args=arguments, env=variables, cwd=folder)
    async with Client(stdio_client(parameters, errlog=stderr)) as client:
        yield client


def _credentials(server: McpServer) -> list[str]:
    """What follows `Bearer` or the like, which an error may quote by itself."""
    return [value.split()[-1] for value in server.secrets.values() if server.url and value.strip()]


def _innermost(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _innermost(error.exceptions[0])
    return f"{str(error).rstrip('.') or type(error).__name__}."


def _result(answer: Any, masker: Masker) -> McpResult:
    parts = [getattr(getattr(part, "resource", part), "text", f"[{part.type}]") for part in answer.content]
    text = head_and_tail(masker.mask("\n".join(parts)), TEXT_LENGTH)
    return McpResult(text=text, structured=map_strings(answer.structured_content, masker.mask))
