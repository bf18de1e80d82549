"""Anthropic's Messages, streamed, through the SDK's low-level `post`."""

from collections.abc import Set
from functools import cache, lru_cache
from typing import Any

import anthropic
import httpx2

from agents.providers.anthropic_requests import body_for
from agents.providers.errors import ProviderError, translated
from agents.providers.types import Endpoint, Json, Reply, Request, ToolCall
from jobs.models.run import Usage

THINKING = ("thinking", "redacted_thinking")
BINDING_BETA = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}


async def complete(endpoint: Endpoint, request: Request, quirks: Set[str], reply: Reply) -> None:
    body, stream = body_for(endpoint, request, quirks), Stream(reply)
    reply.note("sent", body)
    with translated(anthropic, endpoint):
        events = await _client(endpoint.url, endpoint.api_key).post(
            "/v1/messages",
            body=body,
            options={"headers": BINDING_BETA if "block_binding" in body.get("thinking", {}) else {}},
            cast_to=object,
            stream=True,
            stream_cls=anthropic.AsyncStream[Any],
        )
        reply.accepted = True
        async with events:
            async for event in events:
                reply.note("received", event)
                stream.add(event)
        stream.end()


async def list_models(endpoint: Endpoint) -> list[str]:
    with translated(anthropic, endpoint):
        listing: Any = await _client(endpoint.url, endpoint.api_key).get("/v1/models", cast_to=object)
        return [str(model["id"]) for model in listing["data"]]


class Stream:
    def __init__(self, reply: Reply) -> None:
        self.reply, self.stop_reason = reply, ""
        self.blocks: dict[int, Any] = {}
        self.counts: Json = {}

    def add(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._open(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend(self.blocks.get(event["index"]), event["delta"])
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
                self._count(event.get("usage"))
                self._report_usage()

    def end(self) -> None:
        if self.stop_reason in ("", "schema_enforcement_failed"):
            raise ProviderError("The reply broke off, or was not a Messages stream.", "passing")
        if self.stop_reason == "model_context_window_exceeded":
            raise ProviderError("The reply ran into the end of the context window.", "overflow")
        if self.stop_reason == "refusal":
            raise ProviderError("The provider's safeguards stopped the reply.", "refused")
        self.reply.truncated = self.stop_reason == "max_tokens"
        blocks = list(self.blocks.values())
        if any(block.get("type") in THINKING for block in blocks):
            # Thinking has to go back in its place among the rest. None marks the place of a call.
            self.reply.opaque["blocks"] = [block if "type" in block else None for block in blocks]

    def _open(self, index: int, block: Json) -> None:
        if block["type"] == "tool_use":
            self.blocks[index] = call = ToolCall(id=block["id"], tool=block["name"], arguments="")
            self.reply.calls.append(call)
        else:
            self.blocks[index] = dict(block)
            self.reply.write("text", block.get("text", ""))

    def _extend(self, block: Any, delta: Json) -> None:
        if delta["type"] == "input_json_delta":
            block["arguments"] += delta["partial_json"]
        for name in delta.keys() & {"text", "thinking", "signature"}:
            block[name] = block.get(name, "") + delta[name]
        self.reply.write("text", delta.get("text", ""))
        self.reply.write("reasoning", delta.get("thinking", ""))

    def _count(self, usage: Json | None) -> None:
        self.counts |= {name: count for name, count in (usage or {}).items() if isinstance(count, int)}

    def _report_usage(self) -> None:
        read, written, cached, caching = (
            self.counts.get(f"{name}_tokens", 0)
            for name in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        self.reply.usage = Usage(read + cached + caching, written, cached, caching_tokens=caching)


@cache
def _http() -> httpx2.AsyncClient:
    return anthropic.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=None), follow_redirects=False)


@lru_cache(maxsize=64)
def _client(url: str, api_key: str) -> anthropic.AsyncAnthropic:
    return anthropic.AsyncAnthropic(
        base_url=url.removesuffix("/v1"),
        api_key=api_key or "none",  # given no key, the SDK would look for one in the environment
        default_headers={"X-Api-Key": api_key or "none"},  # gateways may not know the SDK's bearer header
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=15),
        http_client=_http(),
    )
