"""The scripted model's side of Anthropic's Messages."""

import base64
import io
import json
import re
import uuid

from PIL import Image

KEY = "^[a-zA-Z0-9_.-]{1,64}$"


def as_chat(body):
    """Its messages in Chat Completions' shape. Raises ValueError where Anthropic would refuse it."""
    turns = [turn for turn in body["messages"] if turn["role"] != "system"]
    roles = [turn["role"] for turn in turns]
    if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"] or not body.get("max_tokens"):
        raise ValueError("max_tokens is required, and turns must alternate from user to user")
    if json.dumps(body).count('"cache_control"') > 4:
        raise ValueError("at most four cache breakpoints are allowed")
    for at, tool in enumerate(body.get("tools", [])):
        if not all(re.fullmatch(KEY, name) for name in tool["input_schema"].get("properties", {})):
            raise ValueError(f"tools.{at}.custom.input_schema.properties: Property keys should match '{KEY}'")
    _check_images([side for turn in turns for side in _sides(turn["content"])])
    messages = [{"role": "system", "content": body["system"][0]["text"]}]
    for turn in turns:
        if any(block["type"] == "text" and not block["text"].strip() for block in turn["content"]):
            raise ValueError("text blocks may not be empty")
        messages += _heard(turn["content"]) if turn["role"] == "user" else [_reply(turn["content"])]
    return messages


def _sides(blocks):
    for block in blocks:
        if block["type"] == "image":
            yield max(Image.open(io.BytesIO(base64.b64decode(block["source"]["data"]))).size)
        yield from _sides(block.get("content", []))


def _check_images(sides):
    if len(sides) > 100 or max(sides, default=0) > (2000 if len(sides) > 20 else 8000):
        raise ValueError("there are too many images, or the dimensions of one exceed what is allowed")


def _heard(blocks):
    return [
        {"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]}
        if block["type"] == "tool_result"
        else {"role": "user", "content": [block]}
        for block in blocks
    ]


def _reply(blocks):
    uses = [block for block in blocks if block["type"] == "tool_use"]
    if not all(re.fullmatch(r"[\w-]+", use["id"]) for use in uses):
        raise ValueError("a tool_use id has characters that are not allowed")
    calls = [{"id": use["id"], "function": {"arguments": json.dumps(use["input"])}} for use in uses]
    return {
        "role": "assistant",
        "content": "".join(each.get("text", "") for each in blocks),
        "tool_calls": calls,
    }


def events(step, fault, tokens_in, tokens_out, tokens_cached):
    usage = {"input_tokens": tokens_in - tokens_cached, "cache_read_input_tokens": tokens_cached}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    yield {"type": "ping"}
    for index, (block, deltas) in enumerate(_blocks(step)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    if fault == "error":
        yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    elif fault != "eof":
        ending = {"stop_reason": step.finish or ("tool_use" if step.calls else "end_turn")}
        yield {
            "type": "message_delta",
            "delta": ending,
            "usage": {"output_tokens": tokens_out, "input_tokens": None},
        }
        yield {"type": "message_stop"}


def _blocks(step):
    if step.reasoning:
        deltas = [
            {"type": "thinking_delta", "thinking": step.reasoning},
            {"type": "signature_delta", "signature": "SIG"},
        ]
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
        yield {"type": "redacted_thinking", "data": "SEALED"}, []
    if step.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": step.text}]
    for tool, arguments in step.calls:
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": {}}
        yield block, [{"type": "input_json_delta", "partial_json": part} for part in (text[:3], text[3:])]
