"""What both protocols need to know of a stored message."""

import hashlib
import json
import re
from collections.abc import Set
from typing import Any

from django.core.exceptions import ValidationError

from agents.llm.types import Endpoint, Json
from agents.models import Message
from agents.models.message import ToolCall
from jobs.text.storable import require_storable, storable


def is_sent(message: Message) -> bool:
    """Whether to include it in a request. Servers refuse a history with an empty reply."""
    return bool(message.text.strip()) or not message.is_final


def content_of(message: Message, quirks: Set[str]) -> tuple[str, list[Json]]:
    """Its text, and those of its images that this model can take."""
    text = message.text if message.answers else message.dated_text
    text = text if text.strip() else "(empty)"
    if message.images and quirks & {"no_vision", "bad_image"}:
        return (
            f"{text}\n[{len(message.images)} image(s) left out: this model could not take them. Say so.]",
            [],
        )
    return text, message.images


def opaque_of(message: Message, endpoint: Endpoint, quirks: Set[str]) -> Json:
    """Return its provider data if this model wrote it, with sorted keys, since PostgreSQL reorders them."""
    if message.opaque.get("by") != str(endpoint) or "no_replay" in quirks:
        return {}
    return dict(json.loads(json.dumps(message.opaque, sort_keys=True)))


def arguments_of(call: ToolCall) -> Json:
    """Return the call's arguments, or {} if they are malformed, since servers refuse such a history."""
    try:
        arguments: Any = json.loads(call["arguments"], parse_constant=lambda _: None)
        require_storable(arguments := storable(arguments))  # only too deep a nesting can fail here
    except (ValueError, RecursionError, ValidationError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def name_of(call: ToolCall) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", call["tool"])[:64] or "unnamed"


def id_of(call_id: str, pattern: str) -> str:
    """Return the call's id, or a hash of it if it does not fit this provider's pattern."""
    return call_id if re.fullmatch(pattern, call_id) else hashlib.sha256(call_id.encode()).hexdigest()[:9]
