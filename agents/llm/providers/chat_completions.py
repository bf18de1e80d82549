"""OpenAI's Chat Completions, streamed."""

import json
from collections.abc import Iterator, Set

from agents.catalog import Tool
from agents.llm.providers import history, http
from agents.llm.providers.chat_stream import Stream
from agents.llm.providers.errors import translated
from agents.llm.types import Endpoint, Json, Reply, Request
from agents.models import Message

# What Gemini takes in place of a signature, on a call that it did not make itself.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
IMAGES_FOLLOW = "The images of the tool results above:"


async def complete(endpoint: Endpoint, request: Request, quirks: Set[str], reply: Reply) -> None:
    body, stream = body_for(endpoint, request, quirks), Stream(reply)
    with translated(endpoint):
        await http.stream(f"{endpoint.url}/chat/completions", _headers(endpoint), body, reply, stream.add)
        stream.end()


async def list_models(endpoint: Endpoint) -> list[str]:
    with translated(endpoint):
        return await http.model_names(f"{endpoint.url}/models", _headers(endpoint))


def _headers(endpoint: Endpoint) -> dict[str, str]:
    is_azure = endpoint.url.split("/")[2].endswith(".azure.com")
    bearer = {"Authorization": f"Bearer {endpoint.api_key or 'none'}"}
    return bearer | {"api-key": endpoint.api_key} if is_azure else bearer


def body_for(endpoint: Endpoint, request: Request, quirks: Set[str]) -> Json:
    tuning, messages = endpoint.tuning, _messages(endpoint, request, quirks)
    cap = "max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens"
    body = {
        "model": endpoint.model,
        "messages": _merged(messages) if "alternating" in quirks else list(messages),
        "tools": [_tool(each) for each in request.tools if request.may_call] or None,
        "stream": True,
        "stream_options": None if "no_stream_options" in quirks else {"include_usage": True},
        "temperature": None if "no_temperature" in quirks else tuning.temperature,
        "reasoning_effort": _effort(tuning.effort, quirks),
        cap: tuning.max_output_tokens,
    }
    return {name: value for name, value in body.items() if value is not None}


def _effort(wanted: str, quirks: Set[str]) -> str | None:
    if "effort_none" in quirks:
        return "none"
    return wanted if wanted and "no_effort" not in quirks else None


def _messages(endpoint: Endpoint, request: Request, quirks: Set[str]) -> Iterator[Json]:
    yield {"role": "system", "content": request.instructions}
    form = " ".join([str(endpoint), "chat", *sorted(quirks)])
    images: list[Json] = []
    for message in request.messages:
        if form not in message.derived:
            message.derived[form] = _forms(message, endpoint, quirks)
        sent, own = message.derived[form]
        if images and sent and not message.answers:
            yield _user(IMAGES_FOLLOW, images)
            images = []
        yield from sent
        images += own
    if images:
        yield _user(IMAGES_FOLLOW, images)
    if request.trailer:
        yield _user(request.trailer, [])


def _merged(messages: Iterator[Json]) -> list[Json]:
    """Merge each user message into a preceding user or tool message, for servers that need alternation."""
    merged: list[Json] = []
    for message in messages:
        if message["role"] == "user" and merged[-1]["role"] in ("user", "tool"):
            merged[-1] = merged[-1] | {"content": _joined(merged[-1]["content"], message["content"])}
        else:
            merged.append(message)
    return merged


def _joined(*contents: str | list[Json]) -> str | list[Json]:
    if all(isinstance(each, str) for each in contents):
        return "\n\n".join(map(str, contents))
    return [
        part
        for each in contents
        for part in ([{"type": "text", "text": each}] if isinstance(each, str) else each)
    ]


def _user(text: str, images: list[Json]) -> Json:
    urls = [f"data:{each['media_type']};base64,{each['data']}" for each in images]
    parts = [
        {"type": "text", "text": text},
        *({"type": "image_url", "image_url": {"url": url}} for url in urls),
    ]
    return {"role": "user", "content": parts if images else text}


def _forms(message: Message, endpoint: Endpoint, quirks: Set[str]) -> tuple[list[Json], list[Json]]:
    """Return the message in wire format and, separately, a tool result's images, which it cannot hold."""
    if not history.is_sent(message):
        return [], []
    if message.role == Message.Role.ASSISTANT:
        return [_reply(message, history.opaque_of(message, endpoint, quirks), quirks)], []
    text, images = history.content_of(message, quirks)
    if message.answers:
        return [{"role": "tool", "tool_call_id": _id(message.answers["id"], quirks), "content": text}], images
    return [_user(text, images)], []


def _reply(message: Message, opaque: Json, quirks: Set[str]) -> Json:
    reply: Json = {"role": "assistant", "content": message.text or None}
    if "reasoning_details" in opaque:
        reply["reasoning_details"] = opaque["reasoning_details"]
    if opaque.get("reasoning_content") or "reasoning_required" in quirks:
        reply["reasoning_content"] = message.reasoning if opaque else ""
    extras = opaque.get("extra_content") or ([UNSIGNED] if "unsigned_calls" in quirks else [])
    for index, call in enumerate(message.calls):
        function = {
            "name": history.name_of(call),
            "arguments": json.dumps(history.arguments_of(call), ensure_ascii=False),
        }
        extra = {"extra_content": extras[index]} if index < len(extras) and extras[index] else {}
        reply.setdefault("tool_calls", []).append(
            {"id": _id(call["id"], quirks), "type": "function", "function": function, **extra}
        )
    return reply


def _id(call_id: str, quirks: Set[str]) -> str:
    return history.id_of(call_id, "[a-zA-Z0-9]{9}" if "short_ids" in quirks else ".{1,40}")


def _tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}
