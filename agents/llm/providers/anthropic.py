"""Anthropic's Messages, streamed."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from agents import schemas
from agents.catalog import Tool
from agents.llm.overview import Serialised, derived
from agents.llm.providers import history
from agents.llm.providers.argument_pieces import ArgumentPieces
from agents.llm.providers.errors import ProviderError
from agents.llm.providers.quirks import effort_of
from agents.llm.tokens import size_of
from agents.llm.types import Endpoint, Json, Quirks, Reply, Request
from agents.models import Message
from agents.models.message import ToolCall
from jobs.models.budget import Usage

ROUTE = "messages"
THINKING = ("thinking", "redacted_thinking")
BINDING_BETA, LATE_TOOLS_BETA = "thinking-binding-controls-2026-08-01", "inline-tools-2026-09-15"
MAX_TOKENS = 64_000  # the protocol requires a limit, and thinking counts towards it
NEWER = re.compile(r"claude-[a-z]+-([5-9]|\d\d)\b")  # they think unasked, and take no temperature
# For models from before adaptive thinking.
THINKING_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 32_000, "max": 32_000}
FEWEST_THINKING_TOKENS = 1024
BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
ID = "[a-zA-Z0-9_-]+"
VERTEX_PATH, VERTEX_VERSION = "/publishers/anthropic", "vertex-2023-10-16"


def url_of(endpoint: Endpoint, route: str) -> str:
    if route == ROUTE and _is_on_vertex(endpoint):
        return f"{endpoint.url}/models/{quote(endpoint.model, safe='@')}:streamRawPredict"
    return f"{endpoint.root}/v1/{route}"


def _is_on_vertex(endpoint: Endpoint) -> bool:
    """There the model is named in the address, and the protocol's version in the body."""
    return endpoint.url.endswith(VERTEX_PATH)


def headers(endpoint: Endpoint, body: Json | None = None) -> dict[str, str]:
    body = body or {}
    betas = [BINDING_BETA] if "block_binding" in body.get("thinking", {}) else []
    betas += [LATE_TOOLS_BETA] if any(map(_adds_tools, body.get("messages", []))) else []
    usual = {} if _is_on_vertex(endpoint) else {"anthropic-version": "2023-06-01"}
    return usual | {"anthropic-beta": ",".join(betas)} if betas else usual


def _adds_tools(turn: Json | Serialised) -> bool:
    return "system" in turn.roles if isinstance(turn, Serialised) else turn["role"] == "system"


class Stream:
    def __init__(self, reply: Reply) -> None:
        self.reply, self.stop_reason = reply, ""
        self.blocks: dict[int, Any] = {}
        self.arguments: dict[int, tuple[ArgumentPieces, object]] = {}  # each with its block's first input
        self.counts: Json = {}

    def add(self, events: list[Json]) -> None:
        for event in events:
            self._add(event)

    def _add(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"), is_partial=True)
            case "content_block_start":
                self._open(event["index"], event["content_block"])
            case "content_block_delta" if event["delta"]["type"] == "input_json_delta":
                self.arguments[event["index"]][0].add(event["delta"]["partial_json"])
            case "content_block_delta":
                self._extend(self.blocks.get(event["index"]), event["delta"])
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
                self._count(event.get("usage"), is_partial=False)

    def end(self) -> None:
        if self.stop_reason in ("", "schema_enforcement_failed", "server_timeout"):
            raise ProviderError("The reply broke off, or was not a Messages stream.", "passing")
        if self.stop_reason == "model_context_window_exceeded":
            raise ProviderError("The reply ran into the end of the context window.", "overflow")
        if self.stop_reason == "refusal":
            said = f" The model said: {self.reply.text}" if self.reply.text.strip() else ""
            raise ProviderError(f"The provider's safeguards stopped the reply.{said}", "no_answer")
        if self.stop_reason not in ("end_turn", "tool_use", "stop_sequence", "max_tokens"):
            raise ProviderError(f"The provider stopped the reply ({self.stop_reason}).", "no_answer")
        self.reply.truncated = self.stop_reason == "max_tokens"
        for arguments, first in self.arguments.values():
            if first and not arguments.call["arguments"]:  # some servers send no deltas
                arguments.add(json.dumps(first, ensure_ascii=False))
            arguments.end(self.reply.truncated)
        blocks = list(self.blocks.values())
        if any(block.get("type") in THINKING for block in blocks):
            # Thinking has to go back in its place among the rest. None marks the place of a call.
            self.reply.opaque["blocks"] = [block if "type" in block else None for block in blocks]

    def _open(self, index: int, block: Json) -> None:
        if block["type"] == "tool_use":
            self.blocks[index] = call = ToolCall(id=block["id"], tool=block["name"], arguments="")
            self.reply.calls.append(call)
            self.arguments[index] = ArgumentPieces(call), block.get("input")
        else:
            self.blocks[index] = dict(block)
            self.reply.write("text", block.get("text", ""))

    def _extend(self, block: Any, delta: Json) -> None:
        for name in delta.keys() & {"text", "thinking", "signature"}:
            block[name] = block.get(name, "") + delta[name]
        self.reply.write("text", delta.get("text", ""))
        self.reply.write("reasoning", delta.get("thinking", ""))

    def _count(self, usage: Json | None, is_partial: bool) -> None:
        self.counts |= {name: count for name, count in (usage or {}).items() if isinstance(count, int)}
        read, written, cached, caching = (
            self.counts.get(f"{name}_tokens", 0)
            for name in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        self.reply.usage = Usage(read + cached + caching, written, cached, cache_write_tokens=caching)
        self.reply.is_usage_partial = is_partial


def reader_for(reply: Reply, request: Request) -> Stream:
    return Stream(reply)


def body_for(endpoint: Endpoint, request: Request, quirks: Quirks) -> Json:
    adds_late, max_tokens = history.adds_tools_late(endpoint, quirks), _max_tokens(endpoint, request, quirks)
    tools = [_tool(each, quirks) for each in [*request.tools, *(() if adds_late else request.late_tools)]]
    schema = history.output_schema_of(request, quirks, allows_calls=not endpoint.server)
    closed = schema and schemas.for_output(schema)
    output = {
        "effort": _effort(endpoint, quirks),
        "format": closed and {"type": "json_schema", "schema": closed},
    }
    body = {
        **({"anthropic_version": VERTEX_VERSION} if _is_on_vertex(endpoint) else {"model": endpoint.model}),
        "max_tokens": max_tokens,
        "system": [_text(request.instructions) | BREAKPOINT],
        "messages": _messages(endpoint, request, quirks),
        "tools": tools or None,
        "tool_choice": {"type": "none"} if tools and not request.may_call else None,
        "temperature": None
        if "no_temperature" in quirks or NEWER.search(endpoint.model)
        else endpoint.tuning.temperature,
        "thinking": None if "no_thinking" in quirks else _thinking(endpoint, quirks, max_tokens),
        "output_config": {name: value for name, value in output.items() if value} or None,
        "stream": True,
    }
    return history.without_nulls(body)


def _max_tokens(endpoint: Endpoint, request: Request, quirks: Quirks) -> int:
    """Some servers refuse a limit that is more than the context has left."""
    ratio = request.overview.token_ratio
    size = size_of(request) * (ratio if endpoint.is_makers else max(ratio, 1.25))
    left = max(max(endpoint.context, endpoint.room) - size, 1024) if endpoint.context else MAX_TOKENS
    wanted = endpoint.tuning.max_output_tokens or min(MAX_TOKENS, left)
    return int(min(wanted, quirks.get("max_tokens", wanted)))


def _tool(tool: Tool, quirks: Quirks) -> Json:
    return {
        "name": tool.name,
        "description": tool.description,
        "input_schema": history.parameters_of(tool, quirks, has_plain_names=True),
    }


def _effort(endpoint: Endpoint, quirks: Quirks) -> str:
    """The protocol has no effort `none`. A model whose thinking cannot be turned off gets the lowest."""
    effort = effort_of(endpoint, quirks)
    return effort if effort != "none" else "low" if "always_thinks" in quirks else ""


def _thinking(endpoint: Endpoint, quirks: Quirks, max_tokens: int) -> Json | None:
    effort = endpoint.tuning.effort
    if effort == "none" and "always_thinks" not in quirks:
        return {"type": "between_tools" if "between_tools" in quirks else "disabled"}
    if "budget_thinking" in quirks:
        budget = min(THINKING_BUDGETS.get(effort, 0), max_tokens // 2)
        return {"type": "enabled", "budget_tokens": budget} if budget >= FEWEST_THINKING_TOKENS else None
    # Signed thinking goes stale when a summary changes what came before it.
    is_unbound = "drop_stale_thinking" in quirks and "no_replay" not in quirks
    if not (effort or is_unbound or NEWER.search(endpoint.model)):
        return None
    thinking = {
        "type": "adaptive",
        "display": None if "no_summary" in quirks else "summarized",
        "block_binding": {"prefix_mismatch_behavior": "drop_block"} if is_unbound else None,
    }
    return history.without_nulls(thinking)


def _messages(endpoint: Endpoint, request: Request, quirks: Quirks) -> list[Json | Serialised]:
    older, latest = history.converted(endpoint, request, quirks, _turns)
    # The last step's breakpoint finds what it cached, however many blocks have come since.
    for turn in [each for each in latest if each["role"] == "user"][-2:]:
        turn["content"][-1] = turn["content"][-1] | BREAKPOINT
    return [*older, *latest]


def _turns(entries: Iterable[history.Entry], endpoint: Endpoint, quirks: Quirks) -> list[Json]:
    def convert(message: Message) -> list[Json]:
        if message.role == Message.Role.ASSISTANT:
            return _reply(message, history.opaque_of(message, endpoint, quirks))
        return _heard(message, quirks)

    turns: list[Json] = []
    form = history.form_of("anthropic", endpoint, quirks)
    for entry in entries:
        if isinstance(entry, Message):
            role = "assistant" if entry.role == Message.Role.ASSISTANT else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += derived(entry, form, convert)
        elif history.adds_tools_late(endpoint, quirks):
            tools = [{"type": "tool_definition", "definition": _tool(each, quirks)} for each in entry]
            turns.append(
                {"role": "system", "content": [{"type": "tool_addition", "tool": each} for each in tools]}
            )
    return turns


def _heard(message: Message, quirks: Quirks) -> list[Json]:
    text, images = history.content_of(message, quirks)
    sources = [{"type": "base64", "media_type": each["media_type"], "data": each["data"]} for each in images]
    blocks = [_text(text), *({"type": "image", "source": source} for source in sources)]
    if not message.answers:
        return blocks
    call_id = history.id_of(message.answers["id"], ID)
    return [
        {
            "type": "tool_result",
            "tool_use_id": call_id,
            "content": blocks,
            "is_error": not message.answers["ok"],
        }
    ]


def _reply(message: Message, opaque: Json) -> list[Json]:
    calls = (
        {
            "type": "tool_use",
            "id": history.id_of(call["id"], ID),
            "name": history.name_of(call),
            "input": history.written_arguments(call, opaque),
        }
        for call in message.calls
    )
    blocks: list[Json] = [
        block or next(calls) for block in opaque.get("blocks", [_text(message.text)])
    ] + list(calls)
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
