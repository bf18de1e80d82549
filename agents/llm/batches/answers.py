"""Reading a batch's answer, which comes whole, with the readers that are made for streams."""

import json
from collections.abc import Iterator

from agents.llm.call import ModelCall
from agents.llm.providers import PROTOCOLS, finish
from agents.llm.providers.errors import ProviderError, translated
from agents.llm.types import Json


def read(call: ModelCall, protocol: str, answer: Json) -> str:
    """Fill in the call's reply. Return what is wrong with it, or "" if nothing is."""
    call.reply.accepted = True
    try:
        with translated(call.endpoint):
            reader = PROTOCOLS[protocol].reader_for(call.reply, call.request)
            reader.add(list(EVENTS[protocol](answer)))
            reader.end()
            finish(call.request, call.reply)
    except ProviderError as error:
        return str(error)
    call.make_ids_unique()
    return ""


def _chat_events(answer: Json) -> Iterator[Json]:
    choice = answer["choices"][0]
    calls = [each | {"index": index} for index, each in enumerate(choice["message"].get("tool_calls") or [])]
    yield answer | {"choices": [choice | {"delta": choice["message"] | {"tool_calls": calls}}]}


def _responses_events(answer: Json) -> Iterator[Json]:
    yield {"type": "response.completed", "response": answer}  # the answer's own status counts


def _anthropic_events(answer: Json) -> Iterator[Json]:
    for index, block in enumerate(answer["content"]):
        delta = None
        if block["type"] == "tool_use":
            delta = {
                "type": "input_json_delta",
                "partial_json": json.dumps(block["input"], ensure_ascii=False),
            }
        elif block["type"] == "thinking":
            block, delta = block | {"thinking": ""}, {"type": "thinking_delta", "thinking": block["thinking"]}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from [{"type": "content_block_delta", "index": index, "delta": delta}] if delta else []
    yield {"type": "message_delta", "delta": {"stop_reason": answer["stop_reason"]}, "usage": answer["usage"]}


EVENTS = {"chat_completions": _chat_events, "responses": _responses_events, "anthropic": _anthropic_events}
