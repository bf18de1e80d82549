"""The body of a Messages request."""

from collections.abc import Set

from agents.models import Message
from agents.providers import history
from agents.providers.types import Endpoint, Json, Request

MAX_TOKENS = 16_000
BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
ID = "[a-zA-Z0-9_-]+"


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
    """Thinking is signed for the request that it followed, which a summary or the trailer has changed."""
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
