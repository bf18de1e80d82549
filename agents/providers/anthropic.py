"""Anthropic's Messages, streamed."""

from collections.abc import Set
from typing import Any

from agents.providers import http
from agents.providers.anthropic_requests import body_for
from agents.providers.errors import ProviderError, translated
from agents.providers.types import Endpoint, Json, Reply, Request, ToolCall
from jobs.usage import Usage

THINKING = ("thinking", "redacted_thinking")
BINDING_BETA = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}


async def complete(endpoint: Endpoint, request: Request, quirks: Set[str], reply: Reply) -> None:
    body, stream = body_for(endpoint, request, quirks), Stream(reply)
    headers = _headers(endpoint) | (BINDING_BETA if "block_binding" in body.get("thinking", {}) else {})
    with translated(endpoint):
        await http.stream(_url(endpoint, "messages"), headers, body, reply, stream.add)
        stream.end()


async def list_models(endpoint: Endpoint) -> list[str]:
    with translated(endpoint):
        return await http.model_names(_url(endpoint, "models"), _headers(endpoint))


def _url(endpoint: Endpoint, route: str) -> str:
    return f"{endpoint.url.removesuffix('/v1')}/v1/{route}"


def _headers(endpoint: Endpoint) -> dict[str, str]:
    key = endpoint.api_key or "none"
    return {"X-Api-Key": key, "Authorization": f"Bearer {key}", "anthropic-version": "2023-06-01"}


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
            said = f" The model said: {self.reply.text}" if self.reply.text.strip() else ""
            raise ProviderError(f"The provider's safeguards stopped the reply.{said}", "no_answer")
        if self.stop_reason not in ("end_turn", "tool_use", "stop_sequence", "max_tokens"):
            raise ProviderError(f"The provider stopped the reply ({self.stop_reason}).", "no_answer")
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
