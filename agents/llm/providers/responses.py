"""OpenAI's Responses, streamed. Nothing is stored there, so reasoning comes and goes back encrypted."""

import json
from collections.abc import Iterable, Iterator

from agents.catalog import Tool
from agents.llm.overview import derived
from agents.llm.providers import history
from agents.llm.providers.chat_completions import format_of, headers, url_of
from agents.llm.providers.chat_stream import usage_of
from agents.llm.providers.errors import ProviderError, refusal
from agents.llm.providers.quirks import effort_of
from agents.llm.types import Endpoint, Json, Quirks, Reply, Request
from agents.models import Message
from agents.models.message import ToolCall

__all__ = ["ROUTE", "body_for", "headers", "reader_for", "url_of"]

ROUTE = "responses"
ID = "[a-zA-Z0-9_-]{1,64}"
FEWEST_OUTPUT_TOKENS = 16
# What goes back of each kind of item. A call's id, name and arguments come from the stored call.
KEPT = {
    "reasoning": ("type", "id", "summary", "encrypted_content"),
    "message": ("type", "id", "role", "status", "content", "phase"),
    "function_call": ("type", "id", "namespace"),
}


def body_for(endpoint: Endpoint, request: Request, quirks: Quirks) -> Json:
    tuning, adds_late = endpoint.tuning, history.adds_tools_late(endpoint, quirks)
    tools = [_tool(each, quirks) for each in [*request.tools, *(() if adds_late else request.late_tools)]]
    schema = history.output_schema_of(request, quirks, allows_calls=not endpoint.server)
    conversation = endpoint.is_makers and request.messages[-1].conversation_id
    older, latest = history.converted(endpoint, request, quirks, _items)
    body = {
        "model": endpoint.model,
        "instructions": request.instructions,
        "input": [*older, *latest],
        "tools": tools or None,
        "tool_choice": "none" if tools and not request.may_call else None,
        "text": {"format": {"type": "json_schema", **format_of(schema)}} if schema else None,
        "reasoning": _reasoning(effort_of(endpoint, quirks), quirks) or None,
        "include": None if "no_replay" in quirks else ["reasoning.encrypted_content"],
        "temperature": None if "no_temperature" in quirks else tuning.temperature,
        "max_output_tokens": tuning.max_output_tokens and max(tuning.max_output_tokens, FEWEST_OUTPUT_TOKENS),
        "prompt_cache_key": str(conversation) if conversation else None,
        "store": False,
        "stream": True,
    }
    return history.without_nulls(body)


def _reasoning(effort: str, quirks: Quirks) -> Json:
    is_summarized = effort != "none" and not quirks.keys() & {"no_summary", "no_effort"}
    return history.without_nulls({"effort": effort or None, "summary": "auto" if is_summarized else None})


def _tool(tool: Tool, quirks: Quirks) -> Json:
    """Unless told otherwise, OpenAI makes a schema strict, and so every argument required."""
    facts = {"name": tool.name, "description": tool.description}
    return {"type": "function", **facts, "parameters": history.parameters_of(tool, quirks), "strict": False}


def _items(entries: Iterable[history.Entry], endpoint: Endpoint, quirks: Quirks) -> Iterator[Json]:
    def convert(message: Message) -> list[Json]:
        if message.role == Message.Role.ASSISTANT:
            return _reply(message, history.opaque_of(message, endpoint, quirks))
        return [_heard(message, quirks)]

    form = history.form_of("responses", endpoint, quirks)
    for entry in entries:
        if isinstance(entry, Message):
            yield from derived(entry, form, convert)
        elif history.adds_tools_late(endpoint, quirks):
            yield {
                "type": "additional_tools",
                "role": "developer",
                "tools": [_tool(each, quirks) for each in entry],
            }


def _heard(message: Message, quirks: Quirks) -> Json:
    text, images = history.content_of(message, quirks)
    pictures = [
        {"type": "input_image", "image_url": history.data_url(each), "detail": "auto"} for each in images
    ]
    parts = [{"type": "input_text", "text": text}, *pictures]
    if not message.answers:
        return {"type": "message", "role": "user", "content": parts}
    call_id = history.id_of(message.answers["id"], ID)
    return {"type": "function_call_output", "call_id": call_id, "output": parts if images else text}


def _reply(message: Message, opaque: Json) -> list[Json]:
    calls = (
        {
            "type": "function_call",
            "call_id": history.id_of(call["id"], ID),
            "name": history.name_of(call),
            "arguments": json.dumps(history.written_arguments(call, opaque), ensure_ascii=False),
        }
        for call in message.calls
    )
    plain = (
        [{"type": "message", "role": "assistant", "content": message.text}] if message.text.strip() else []
    )
    items = opaque.get("items", plain)
    return [each | next(calls) if each["type"] == "function_call" else each for each in items] + list(calls)


class Stream:
    def __init__(self, reply: Reply) -> None:
        self.reply, self.refusal = reply, ""
        self.items: list[Json] = []
        self.response: Json = {}

    def add(self, events: list[Json]) -> None:
        for event in events:
            self._add(event)

    def _add(self, event: Json) -> None:
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta":
                self.reply.write("text", event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.reply.write("reasoning", event["delta"])
            case "reasoning_summary_part.added" if self.reply.reasoning:
                self.reply.write("reasoning", "\n\n")
            case "refusal.delta":
                self.refusal += event["delta"]
            case "output_item.added" if event["item"]["type"] == "message" and self.reply.text:
                self.reply.write("text", "\n\n")
            case "output_item.added" if event["item"]["type"] == "function_call":
                self.reply.calls.append(ToolCall(id="", tool="", arguments=""))
            case "function_call_arguments.delta" if self.reply.calls:  # only so that a cut call is billed
                self.reply.calls[-1]["arguments"] += event["delta"]
            case "output_item.done":
                self.items.append(event["item"])
            case "completed" | "incomplete" | "failed" as status:
                self.response = {"status": status} | event["response"]
                self._count(self.response.get("usage") or {})

    def end(self) -> None:
        status, reason = (
            self.response.get("status"),
            (self.response.get("incomplete_details") or {}).get("reason"),
        )
        if status == "failed":
            self.reply.turn_down()
            raise refusal(None, self.response.get("error"), {})
        if self.refusal.strip():
            raise ProviderError(f"The model refused: {self.refusal}", "no_answer")
        if status not in ("completed", "incomplete"):
            raise ProviderError("The reply broke off, or was not a Responses stream.", "passing")
        if status == "incomplete" and reason not in ("max_output_tokens", "max_tokens"):
            raise ProviderError(f"The provider stopped the reply ({reason}).", "no_answer")
        self.reply.truncated = status == "incomplete"
        self._keep([each for each in self.items or self.response.get("output") or [] if each["type"] in KEPT])

    def _keep(self, items: list[Json]) -> None:
        self.reply.calls = [
            ToolCall(
                id=str(each.get("call_id") or ""), tool=each["name"], arguments=each.get("arguments") or ""
            )
            for each in items
            if each["type"] == "function_call"
        ]
        if not self.reply.text.strip():  # a server may send no deltas
            parts = [part for each in items if each["type"] == "message" for part in each["content"]]
            self.reply.write("text", "".join(part.get("text", "") for part in parts))
        # An item's id ties it to its reasoning, so it goes back only if that can.
        thoughts = [each.get("encrypted_content") for each in items if each["type"] == "reasoning"]
        if all(thoughts) and (thoughts or any(each.get("phase") or each.get("namespace") for each in items)):
            while items[-1:] and items[-1]["type"] == "reasoning":  # cut off, with nothing that it led to
                items.pop()
            self.reply.opaque["items"] = [
                {name: each[name] for name in KEPT[each["type"]] if each.get(name) is not None}
                for each in items
            ]

    def _count(self, usage: Json) -> None:
        details = usage.get("input_tokens_details") or {}
        tokens = usage.get("input_tokens"), usage.get("output_tokens")
        self.reply.usage = usage_of(
            *tokens, details.get("cached_tokens"), details.get("cache_write_tokens"), usage
        )


def reader_for(reply: Reply, request: Request) -> Stream:
    return Stream(reply)
