"""The `mcp_tool` job: one call to a registered MCP server."""

import asyncio
import json
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from pydantic import Field

from jobs.models import McpServer
from jobs.outcomes import Failed
from jobs.processes.environment import environment_for
from jobs.processes.programs import STDERR_QUOTED
from jobs.registry import job
from jobs.runs.timeouts import time_limit
from jobs.schemas import Schema, Seconds, Text
from jobs.services.mcp.calls import ToolCall
from jobs.services.mcp.client import TEXT_LENGTH, Link
from jobs.services.mcp.grants import mcp_grant_for
from jobs.text.excerpts import head_and_tail
from jobs.text.storable import map_strings
from jobs.worker.attempt import Attempt
from jobs.worker.database import query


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


@job(
    "mcp_tool",
    exposes=lambda run: f"the MCP tool {run.input.get('server')}/{run.input.get('tool')}",
    first_hand=True,
    check=find_server,
    times_itself=True,
)
async def run_mcp_tool(attempt: Attempt, input: McpInput) -> McpResult:
    run, timeout = attempt.run, time_limit(attempt.run, input.timeout, 300)
    server = await query(find_server, run.principal, input)
    environment = await query(environment_for, run, attempt.fence)
    link = Link(server, environment, await query(mcp_grant_for, server, run.principal_id))
    await attempt.proceed()
    await attempt.write(run.show_activity, f"Calling {input.tool} on {server}")
    answer = await _call(link, input, timeout)
    if len(json.dumps(answer.structured_content, ensure_ascii=False)) > TEXT_LENGTH:
        problem = f"{input.tool} answered with more than {TEXT_LENGTH:,} characters of JSON."
        raise Failed("limit", problem, McpResult(text=link.text_of(answer)))
    result = McpResult(
        text=link.text_of(answer), structured=map_strings(answer.structured_content, link.masker.mask)
    )
    if answer.is_error:
        raise Failed("mcp", f"{input.tool} failed: {head_and_tail(result.text, STDERR_QUOTED)}", result)
    return result


async def _call(link: Link, input: McpInput, timeout: float) -> Any:
    """A call that was sent and got no answer fails as `lost`, which is never retried."""
    answer, call = None, ToolCall(input.tool, input.arguments, is_over_http=bool(link.server.url))
    try:
        async with asyncio.timeout(timeout), link.connected(timeout) as client:
            answer = await call.send(client)
    except TimeoutError:
        failure = Failed("timeout", f"{link.server} did not answer in {timeout:g} s.")
    except Failed as error:
        failure = error
    if answer is not None:  # even if hanging up went wrong
        return answer
    if call.may_have_acted and link.server.effects.get(input.tool, link.server.effects.get("*")) != "read":
        raise Failed("lost", f"{failure} Whether the call took effect is unknown, so it is not repeated.")
    raise failure
