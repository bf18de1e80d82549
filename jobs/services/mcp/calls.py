"""One call of an MCP tool, which keeps track of whether the server may have carried it out."""

from contextvars import ContextVar
from functools import partial
from typing import Any

import httpx2

from jobs.network import is_turned_away
from jobs.services.mcp.grants import NotAuthorized

# The SDK makes a call's requests in a copy of its caller's context.
_current: ContextVar["ToolCall | None"] = ContextVar("mcp_call", default=None)


class ToolCall:
    def __init__(self, tool: str, arguments: dict[str, Any], is_over_http: bool) -> None:
        self.tool, self.arguments, self.is_over_http = tool, arguments, is_over_http
        self.requests = 0  # that have left, and that the server has not turned away
        self.is_refused = False
        self.rejection: httpx2.Response | None = None  # the latest answer, if it turned the request away

    @property
    def may_have_acted(self) -> bool:
        return self.requests > 0 and not self.is_refused

    async def send(self, client: Any) -> Any:
        self.requests = 0 if self.is_over_http else 1
        token = _current.set(self)
        try:
            return await client.call_tool(self.tool, self.arguments)
        except Exception as error:
            self.is_refused = is_refusal(error)
            raise
        finally:
            _current.reset(token)


def is_refusal(error: BaseException) -> bool:
    """Whether a healthy server rejected the call, for wrong arguments, an unknown tool or its token."""
    return isinstance(error, NotAuthorized) or getattr(error, "code", None) in (-32601, -32602)


async def note_request(request: httpx2.Request) -> None:
    if call := _call_behind(request):
        request.extensions["trace"] = partial(_note_sending, call)


async def note_response(response: httpx2.Response) -> None:
    if call := _call_behind(response.request):
        call.rejection = response if is_turned_away(response.status_code) else None
        call.requests -= call.rejection is not None


async def _note_sending(call: ToolCall, event: str, facts: dict[str, Any]) -> None:
    if event.endswith(".send_request_headers.started") and facts["request"].method == b"POST":
        call.requests += 1


def _call_behind(request: httpx2.Request) -> ToolCall | None:
    """A request for a token, which is a form, is no part of the call."""
    is_message = request.method == "POST" and "json" in request.headers.get("content-type", "")
    return _current.get() if is_message else None
