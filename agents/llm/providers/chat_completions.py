"""OpenAI's Chat Completions, streamed."""

from collections.abc import Iterable, Iterator

from agents import schemas
from agents.catalog import Tool
from agents.llm.overview import Serialised, derived
from agents.llm.providers import history
from agents.llm.providers.anthropic import BREAKPOINT
from agents.llm.providers.chat_stream import Stream
from agents.llm.providers.quirks import effort_of
from agents.llm.types import Endpoint, Json, Quirks, Reply, Request
from agents.models import Message
from jobs.text.storable import json_of

ROUTE = "chat/completions"
# What Gemini takes in place of a signature, on a call that it did not make itself.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
IMAGES_FOLLOW = "The images of the tool results above:"


def url_of(endpoint: Endpoint, route: str) -> str:
    return f"{endpoint.url}/{route}"


def headers(endpoint: Endpoint, body: Json | None = None) -> dict[str, str]:
    return {}


def reader_for(reply: Reply, request: Request) -> Stream:
    return Stream(reply, request)


def body_for(endpoint: Endpoint, request: Request, quirks: Quirks) -> Json:
    """This protocol has no way to add a tool late, so such a tool changes the start of the request."""
    tuning = endpoint.tuning
    has_tools = request.tools and (request.may_call or "no_tool_choice" not in quirks)
    schema = history.output_schema_of(request, quirks, allows_calls=endpoint.is_makers or endpoint.is_azure)
    cap = "max_completion_tokens" if "max_completion_tokens" in quirks else "max_tokens"
    body = {
        "model": endpoint.model,
        "messages": _messages(endpoint, request, quirks),
        "tools": [tool_of(each, quirks) for each in [*request.tools, *request.late_tools]]
        if has_tools
        else None,
        "tool_choice": "none" if has_tools and not request.may_call else None,
        "response_format": {"type": "json_schema", "json_schema": format_of(schema)} if schema else None,
        "stream": True,
        "stream_options": None if "no_stream_options" in quirks else {"include_usage": True},
        "temperature": None if "no_temperature" in quirks else tuning.temperature,
        "reasoning_effort": "none" if "effort_none" in quirks else effort_of(endpoint, quirks) or None,
        cap: tuning.max_output_tokens,
    }
    return history.without_nulls(body)


def format_of(schema: Json) -> Json:
    """OpenAI enforces a schema only if it is `strict`, and takes any other as advice."""
    strict = schemas.for_output(schema, all_required=True)
    return {"name": "answer", "schema": strict or schema, "strict": bool(strict)}


def _messages(endpoint: Endpoint, request: Request, quirks: Quirks) -> list[Json | Serialised]:
    older, latest = history.converted(endpoint, request, quirks, _converted)
    system = {"role": "system", "content": request.instructions}
    if _takes_breakpoints(endpoint, quirks):
        system, *latest = _with_breakpoints([_in_parts(system), *latest])
    return [system, *older, *latest]


def _takes_breakpoints(endpoint: Endpoint, quirks: Quirks) -> bool:
    return "claude" in endpoint.model.lower() and "no_cache_control" not in quirks


def _converted(entries: Iterable[history.Entry], endpoint: Endpoint, quirks: Quirks) -> list[Json]:
    messages = list(_on_the_wire(history.messages_in(entries), endpoint, quirks))
    messages = _merged(messages) if "alternating" in quirks else messages
    return list(map(_in_parts, messages)) if _takes_breakpoints(endpoint, quirks) else messages


def _on_the_wire(messages: list[Message], endpoint: Endpoint, quirks: Quirks) -> Iterator[Json]:
    form = history.form_of("chat", endpoint, quirks)
    images: list[Json] = []
    for message in messages:
        sent, own = derived(message, form, lambda each: _forms(each, endpoint, quirks))
        if images and not message.answers:
            yield _user(IMAGES_FOLLOW, images)
            images = []
        yield sent
        images += own
    if images:
        yield _user(IMAGES_FOLLOW, images)


def _with_breakpoints(messages: list[Json]) -> list[Json]:
    """Claude caches only up to a mark, also behind OpenRouter. They go where `anthropic` puts them."""
    ends = [at for at, each in enumerate(messages[1:]) if each["role"] == "assistant"]
    marked = {0, *ends[-1:], len(messages) - 1}
    return [
        _marked(each) if at in marked and each["role"] != "assistant" else each
        for at, each in enumerate(messages)
    ]


def _in_parts(message: Json) -> Json:
    """Only a part can have a mark, and a message must keep its form when the mark moves on."""
    return message if message["role"] == "assistant" else message | {"content": _parts(message["content"])}


def _marked(message: Json) -> Json:
    *parts, last = message["content"]
    return message | {"content": [*parts, last | BREAKPOINT]}


def _merged(messages: list[Json]) -> list[Json]:
    """Merge each user message into a preceding user or tool message, for servers that need alternation."""
    merged: list[Json] = []
    for message in messages:
        if message["role"] == "user" and merged and merged[-1]["role"] in ("user", "tool"):
            merged[-1] = merged[-1] | {"content": _joined(merged[-1]["content"], message["content"])}
        else:
            merged.append(message)
    return merged


def _joined(*contents: str | list[Json]) -> str | list[Json]:
    if all(isinstance(each, str) for each in contents):
        return "\n\n".join(map(str, contents))
    return [part for each in contents for part in _parts(each)]


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _user(text: str, images: list[Json]) -> Json:
    pictures = [{"type": "image_url", "image_url": {"url": history.data_url(each)}} for each in images]
    return {"role": "user", "content": _parts(text) + pictures if images else text}


def _forms(message: Message, endpoint: Endpoint, quirks: Quirks) -> tuple[Json, list[Json]]:
    """Return the message in wire format and, separately, a tool result's images, which it cannot hold."""
    if message.role == Message.Role.ASSISTANT:
        return _reply(message, history.opaque_of(message, endpoint, quirks), quirks), []
    text, images = history.content_of(message, quirks)
    if message.answers:
        return {"role": "tool", "tool_call_id": _id(message.answers["id"], quirks), "content": text}, images
    return _user(text, images), []


def _reply(message: Message, opaque: Json, quirks: Quirks) -> Json:
    reply: Json = {"role": "assistant", "content": message.text or None}
    if "reasoning_details" in opaque:
        reply["reasoning_details"] = opaque["reasoning_details"]
    if opaque.get("reasoning_content") or "reasoning_required" in quirks:
        reply["reasoning_content"] = message.reasoning if opaque else ""
    extras = opaque.get("extra_content") or ([UNSIGNED] if "unsigned_calls" in quirks else [])
    for index, call in enumerate(message.calls):
        function = {
            "name": history.name_of(call),
            "arguments": json_of(history.written_arguments(call, opaque)).decode(),
        }
        extra = {"extra_content": extras[index]} if index < len(extras) and extras[index] else {}
        reply.setdefault("tool_calls", []).append(
            {"id": _id(call["id"], quirks), "type": "function", "function": function, **extra}
        )
    return reply


def _id(call_id: str, quirks: Quirks) -> str:
    return history.id_of(call_id, "[a-zA-Z0-9]{9}" if "short_ids" in quirks else ".{1,40}")


def tool_of(tool: Tool, quirks: Quirks) -> Json:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": history.parameters_of(tool, quirks),
    }
    return {"type": "function", "function": function}
