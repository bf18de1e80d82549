"""Ollama's own chat protocol: the only one in which it takes a context, and refuses what does not fit."""

import json
from collections.abc import Iterable

from agents.llm.overview import derived
from agents.llm.providers import history
from agents.llm.providers.chat_completions import headers, tool_of
from agents.llm.providers.chat_stream import ThinkTags
from agents.llm.providers.errors import ProviderError
from agents.llm.providers.quirks import effort_of
from agents.llm.types import Endpoint, Json, Quirks, Reply, Request
from agents.models import Message
from agents.models.message import ToolCall
from jobs.models.budget import Usage

__all__ = ["ROUTE", "body_for", "headers", "reader_for", "url_of"]

ROUTE = "api/chat"
THINK = {"": None, "none": False, "xhigh": "high", "max": "high"}


def url_of(endpoint: Endpoint, route: str) -> str:
    return f"{endpoint.root}/{route}"


def body_for(endpoint: Endpoint, request: Request, quirks: Quirks) -> Json:
    tuning, effort = endpoint.tuning, effort_of(endpoint, quirks)
    older, latest = history.converted(endpoint, request, quirks, _messages)
    options = {
        "num_ctx": tuning.context_tokens or endpoint.context,
        "num_predict": tuning.max_output_tokens,
        "temperature": tuning.temperature,
    }
    body = {
        "model": endpoint.model,
        "messages": [{"role": "system", "content": request.instructions}, *older, *latest],
        "tools": [tool_of(each, quirks) for each in [*request.tools, *request.late_tools]] or None,
        "format": history.output_schema_of(request, quirks, allows_calls=False),
        "think": THINK.get(effort, effort),
        "options": history.without_nulls(options),
        "truncate": False,
        "shift": False,
        "stream": True,
    }
    return history.without_nulls(body)


def _messages(entries: Iterable[history.Entry], endpoint: Endpoint, quirks: Quirks) -> list[Json]:
    form = history.form_of("ollama", endpoint, quirks)
    return [
        derived(each, form, lambda message: _message(message, endpoint, quirks))
        for each in history.messages_in(entries)
    ]


def _message(message: Message, endpoint: Endpoint, quirks: Quirks) -> Json:
    if message.role == Message.Role.ASSISTANT:
        calls = [
            {
                "id": call["id"],
                "function": {"name": history.name_of(call), "arguments": history.arguments_of(call)},
            }
            for call in message.calls
        ]
        thinking = message.reasoning if history.opaque_of(message, endpoint, quirks) else None
        reply = {
            "role": "assistant",
            "content": message.text,
            "thinking": thinking,
            "tool_calls": calls or None,
        }
        return history.without_nulls(reply)
    text, images = history.content_of(message, quirks)
    call = message.answers
    role = (
        {"role": "tool", "tool_call_id": call["id"], "tool_name": call["tool"]} if call else {"role": "user"}
    )
    return history.without_nulls(
        role | {"content": text, "images": [each["data"] for each in images] or None}
    )


class Stream:
    def __init__(self, reply: Reply) -> None:
        self.reply, self.tags, self.done_reason = reply, ThinkTags(reply), ""

    def add(self, events: list[Json]) -> None:
        for event in events:
            self._add(event)

    def _add(self, event: Json) -> None:
        message = event.get("message") or {}
        if message.get("thinking"):
            self.reply.write("reasoning", message["thinking"])
            self.reply.opaque["thinking"] = True
        self.tags.add(message.get("content") or "")
        for call in message.get("tool_calls") or []:
            name, arguments = (
                call["function"]["name"],
                json.dumps(call["function"].get("arguments") or {}, ensure_ascii=False),
            )
            self.reply.calls.append(ToolCall(id=str(call.get("id") or ""), tool=name, arguments=arguments))
        if event.get("done"):
            self.done_reason = event.get("done_reason") or "stop"
            self.reply.usage = Usage(int(event.get("prompt_eval_count", 0)), int(event.get("eval_count", 0)))

    def end(self) -> None:
        if self.done_reason not in ("stop", "length"):
            raise ProviderError("The reply broke off, or was not a stream of Ollama's.", "passing")
        self.tags.end()
        self.reply.truncated = self.done_reason == "length"


def reader_for(reply: Reply, request: Request) -> Stream:
    return Stream(reply)
