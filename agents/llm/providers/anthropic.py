"""Anthropic's Messages, streamed."""

from collections.abc import Set
from typing import Any

from agents.llm.providers import history, http
from agents.llm.providers.errors import ProviderError, translated
from agents.llm.types import Endpoint, Json, Reply, Request
from agents.models import Message
from agents.models.message import ToolCall
from jobs.models.budget import Usage

THINKING = ("thinking", "redacted_thinking")
BINDING_BETA = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
MAX_TOKENS = 16_000
BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
ID = "[a-zA-Z0-9_-]+"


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


def body_for(endpoint: Endpoint, request: Request, quirks: Set[str]) -> Json:
    tuning = endpoint.tuning
    tools = [
        {"name": each.name, "description": each.description, "input_schema": each.parameters}
        for each in request.tools
    ]
    body = {
        "model": endpoint.model,
        "max_tokens": tuning.max_output_tokens or MAX_TOKENS,
        "system": [_text(request.instructions) | BREAKPOINT],
        "messages": _turns(endpoint, request, quirks),
        "tools": tools or None,
        # The tools stay, since a history with calls needs them.
        "tool_choice": {"type": "none"} if tools and not request.may_call else None,
        "temperature": None if "no_temperature" in quirks else tuning.temperature,
        "stream": True,
        **_thinking(tuning.effort, quirks),
    }
    return {name: value for name, value in body.items() if value is not None}


def _thinking(effort: str, quirks: Set[str]) -> Json:
    """Return the thinking options. Signed thinking goes stale when a summary or the trailer changes."""
    wanted = effort not in ("", "none") and "no_effort" not in quirks
    unbound = "drop_stale_thinking" in quirks and "no_replay" not in quirks
    binding = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}} if unbound else {}
    if not (wanted or unbound):
        return {}
    return {
        "thinking": {"type": "adaptive", **binding},
        "output_config": {"effort": effort} if wanted else None,
    }


def _turns(endpoint: Endpoint, request: Request, quirks: Set[str]) -> list[Json]:
    turns: list[Json] = []
    form = " ".join([str(endpoint), "anthropic", *sorted(quirks)])
    for message in filter(history.is_sent, request.messages):
        role = "assistant" if message.role == Message.Role.ASSISTANT else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        if form not in message.derived:
            opaque = history.opaque_of(message, endpoint, quirks)
            message.derived[form] = (
                _reply(message, opaque) if role == "assistant" else _heard(message, quirks)
            )
        turns[-1]["content"] += message.derived[form]
    # The last step's breakpoint finds what it cached, however many blocks have come since.
    for turn in [each for each in turns if each["role"] == "user"][-2:]:
        turn["content"][-1] = turn["content"][-1] | BREAKPOINT
    if request.trailer:
        turns[-1]["content"].append(_text(request.trailer))
    return turns


def _heard(message: Message, quirks: Set[str]) -> list[Json]:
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
            "input": history.arguments_of(call),
        }
        for call in message.calls
    )
    blocks: list[Json] = [
        block or next(calls) for block in opaque.get("blocks", [_text(message.text)])
    ] + list(calls)
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
