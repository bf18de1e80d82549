"""What every protocol needs to know of a request and its stored messages."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from django.core.exceptions import ValidationError

from agents import schemas
from agents.catalog import Tool
from agents.llm.overview import Serialised, derived, is_sent
from agents.llm.providers import argument_names
from agents.llm.types import TOOL, Endpoint, Json, Quirks, Request
from agents.models import Message
from agents.models.message import FROM_THE_SYSTEM, ToolCall
from jobs.text.storable import json_of, require_storable, storable

Entry = Message | list[Tool]  # the latter are late tools
Converter = Callable[[Iterable[Entry], Endpoint, Quirks], Iterable[Json]]

NOT_IN_A_NAME = re.compile(r"[^a-zA-Z0-9_-]")

_decoder = json.JSONDecoder(parse_constant=lambda _: None)


def converted(
    endpoint: Endpoint, request: Request, quirks: Quirks, convert: Converter
) -> tuple[list[Serialised], list[Json]]:
    """Return the request's messages in a protocol's form: the older ones as JSON, if any, and the latest.

    The latest hold the last reply and what it answered, and so every place that a breakpoint can have.
    Earlier steps have serialised most of the older ones.
    """
    overview, basis = request.overview, (convert, endpoint, dict(quirks), list(request.late_tools))
    older = overview.serialised if overview.serialised.basis == basis else Serialised(basis)
    tools = {TOOL + each.name: each for each in request.late_tools}
    unplaced = {subject: tool for subject, tool in tools.items() if subject not in older.late_tools}
    cut = overview.after_replies[-2] if len(overview.after_replies) > 1 else 0
    if cut > older.count:
        items = list(convert(_entries(overview.messages[older.count : cut], unplaced), endpoint, quirks))
        joined = b",".join(filter(None, [older.json, *map(json_of, items)]))
        roles, placed = older.roles.union(each.get("role") for each in items), tools.keys() - unplaced
        older = overview.serialised = Serialised(basis, cut, joined, roles, frozenset(placed))
    latest = list(convert(_entries(overview.messages[cut:], unplaced, request.preamble), endpoint, quirks))
    return [older] if cut else [], latest


def _entries(
    messages: Sequence[Message], unplaced: dict[str, Tool], ending: Sequence[list[str]] = ()
) -> Iterator[Entry]:
    """Yield the messages to send, with each preamble in its place, and the late tools where they came."""

    def spoken(preamble: Sequence[list[str]], said: list[Message]) -> Iterator[Entry]:
        yield from said
        if tools := [unplaced.pop(subject) for subject, _ in preamble if subject in unplaced]:
            yield tools

    for message in messages:
        if message.preamble:
            said = derived(message, "preamble", lambda each: _as_messages(each.preamble))
            yield from spoken(message.preamble, said)
        if is_sent(message):
            yield message
    if ending:
        yield from spoken(ending, _as_messages(ending))


def messages_in(entries: Iterable[Entry]) -> list[Message]:
    return [each for each in entries if isinstance(each, Message)]


def _as_messages(preamble: Sequence[list[str]]) -> list[Message]:
    notes = "\n\n".join(text for subject, text in preamble if subject and text)
    texts = [notes, *(text for subject, text in preamble if not subject)]
    return [Message(role=Message.Role.USER, text=f"{FROM_THE_SYSTEM}\n{text}") for text in texts if text]


def form_of(protocol: str, endpoint: Endpoint, quirks: Quirks) -> str:
    """A name for a message's wire form, among those that are `derived` from it."""
    return " ".join([protocol, str(endpoint), *sorted(quirks)])


def adds_tools_late(endpoint: Endpoint, quirks: Quirks) -> bool:
    """Only at the protocol's maker. Another server might pass over such a tool without a word."""
    return endpoint.is_makers and "no_late_tools" not in quirks


def parameters_of(tool: Tool, quirks: Quirks, *, has_plain_names: bool = False) -> Json:
    is_renamed = has_plain_names or "plain_names" in quirks
    schema = argument_names.renaming_of(tool).parameters if is_renamed else tool.sent_parameters
    return schemas.as_openapi(schema) if "openapi_schemas" in quirks else schema


def output_schema_of(request: Request, quirks: Quirks, *, allows_calls: bool) -> Json | None:
    """Return the schema for the server to enforce, unless that would keep the model from calling tools."""
    needs_calls = request.may_call and request.tools and not request.is_repair
    return None if "no_format" in quirks or (needs_calls and not allows_calls) else request.output_schema


def data_url(image: Json) -> str:
    return f"data:{image['media_type']};base64,{image['data']}"


def without_nulls(body: Json) -> Json:
    return {name: value for name, value in body.items() if value is not None}


def content_of(message: Message, quirks: Quirks) -> tuple[str, list[Json]]:
    """Its text, and those of its images that this model can take."""
    text = message.text if message.answers else message.dated_text
    text = text if text.strip() else "(empty)"
    if message.images and quirks.keys() & {"no_vision", "bad_image"}:
        return (
            f"{text}\n[{len(message.images)} image(s) left out: this model could not take them. Say so.]",
            [],
        )
    return text, message.images


def opaque_of(message: Message, endpoint: Endpoint, quirks: Quirks) -> Json:
    """Return its provider data if this model wrote it, with sorted keys, since PostgreSQL reorders them."""
    if message.opaque.get("by") != str(endpoint) or quirks.keys() & {"no_replay", "stale_replay"}:
        return {}
    return dict(json.loads(json.dumps(message.opaque, sort_keys=True)))


def arguments_of(call: ToolCall) -> Json:
    """Return the call's arguments, or {} if they are malformed, since servers refuse such a history."""
    return _arguments_in(call["arguments"])


def written_arguments(call: ToolCall, opaque: Json) -> Json:
    """Return the call's arguments under the names that the model gave them."""
    names = opaque and opaque.get(argument_names.USED, {}).get(call["tool"])
    arguments: Json = argument_names.as_written(arguments_of(call), names) if names else arguments_of(call)
    return arguments


@lru_cache(maxsize=16)  # a step asks several times
def _arguments_in(text: str) -> Json:
    try:
        arguments: Any = _decoder.decode(text)
        require_storable(arguments := storable(arguments))  # only too deep a nesting can fail here
    except (ValueError, RecursionError, ValidationError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def name_of(call: ToolCall) -> str:
    return NOT_IN_A_NAME.sub("_", call["tool"])[:64] or "unnamed"


def id_of(call_id: str, pattern: str) -> str:
    """Return the call's id, or a hash of it if it does not fit this provider's pattern."""
    return call_id if re.fullmatch(pattern, call_id) else hashlib.sha256(call_id.encode()).hexdigest()[:9]
