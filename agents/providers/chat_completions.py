"""OpenAI's Chat Completions, streamed, through the SDK's low-level `post`: typed calls cost far more CPU."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any
from uuid import uuid4

import httpx2
import openai

from agents.models import Message
from agents.providers.types import Endpoint, ProviderError, Reply, Request, ToolCall
from agents.tools.registry import Tool
from jobs.models.run import Usage
from jobs.text import head_and_tail

Json = dict[str, Any]

PASSING_STATUSES = (408, 409, 429)


async def complete(
    endpoint: Endpoint, request: Request, reply: Reply, on_text: Callable[[str], None]
) -> None:
    calls: dict[object, ToolCall] = {}
    finished = False
    with _provider_errors(endpoint):
        stream = await _client(endpoint.url, endpoint.api_key).post(
            "/chat/completions",
            body=_body(endpoint, request),
            cast_to=object,
            stream=True,
            stream_cls=openai.AsyncStream[Any],
        )
        reply.accepted = True
        async with stream:
            async for chunk in stream:
                if chunk.get("usage"):
                    reply.usage = _usage(chunk["usage"])
                for choice in chunk.get("choices") or []:
                    delta = choice.get("delta") or {}
                    finished = finished or bool(choice.get("finish_reason"))
                    if text := delta.get("content"):
                        reply.text += text
                        on_text(text)
                    for part in delta.get("tool_calls") or []:
                        _add_to_calls(part, calls, reply)
    if not finished:
        raise ProviderError("The reply broke off, or was not a Chat Completions stream.", passing=True)
    _make_ids_unique(reply.calls)


async def list_models(endpoint: Endpoint) -> list[str]:
    with _provider_errors(endpoint):
        listing: Any = await _client(endpoint.url, endpoint.api_key).get("/models", cast_to=object)
        return [str(model["id"]) for model in listing["data"]]


@cache
def _http() -> httpx2.AsyncClient:
    return openai.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=None), follow_redirects=False)


@lru_cache(maxsize=64)
def _client(url: str, api_key: str) -> openai.AsyncOpenAI:
    # Given no key, the SDK would send OPENAI_API_KEY to this server, whichever it is.
    return openai.AsyncOpenAI(
        base_url=url,
        api_key=api_key or "none",
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=15),
        http_client=_http(),
    )


def _body(endpoint: Endpoint, request: Request) -> Json:
    messages = [
        {"role": "system", "content": request.instructions},
        *(_message(each) for each in request.messages if each.text or not each.is_final),
    ]
    tools = {"tools": [_tool(each) for each in request.tools]} if request.tools else {}
    streaming = {"stream": True, "stream_options": {"include_usage": True}}
    return {"model": endpoint.model, "messages": messages, **tools, **streaming}


def _message(message: Message) -> Json:
    if message.answers:
        return {"role": "tool", "tool_call_id": message.answers["id"], "content": message.text}
    if message.calls:
        calls = [_call(each) for each in message.calls]
        return {"role": "assistant", "content": message.text or None, "tool_calls": calls}
    if message.is_final:
        return {"role": "assistant", "content": message.text}
    return {"role": "user", "content": message.dated_text}


def _call(call: ToolCall) -> Json:
    # Servers refuse a history that holds broken arguments. The call's result tells the model of them.
    try:
        arguments = call["arguments"] if isinstance(json.loads(call["arguments"]), dict) else "{}"
    except (ValueError, RecursionError):
        arguments = "{}"
    function = {"name": call["tool"] or "unnamed", "arguments": arguments}
    return {"id": call["id"], "type": "function", "function": function}


def _tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _add_to_calls(part: Json, by_index: dict[object, ToolCall], reply: Reply) -> None:
    index, function = part.get("index"), part.get("function") or {}
    call = by_index.get(index)
    # Some servers give every call the same index, or none. Then only a new id marks the next call.
    if call is None or (function.get("name") and part.get("id") not in (None, "", call["id"])):
        call = by_index[index] = ToolCall(id=str(part.get("id") or ""), tool="", arguments="")
        reply.calls.append(call)
    arguments = function.get("arguments") or ""
    call["tool"] = call["tool"] or str(function.get("name") or "")
    call["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)


def _make_ids_unique(calls: list[ToolCall]) -> None:
    seen = {""}
    for call in calls:
        if call["id"] in seen:
            call["id"] = f"call_{uuid4().hex[:24]}"
        seen.add(call["id"])


def _usage(reported: Json) -> Usage:
    cached = (reported.get("prompt_tokens_details") or {}).get("cached_tokens")
    counts = reported.get("prompt_tokens"), reported.get("completion_tokens"), cached
    read, written, cached = (max(int(count or 0), 0) for count in counts)
    return Usage(read, written, cached)


@contextmanager
def _provider_errors(endpoint: Endpoint) -> Iterator[None]:
    def masked(text: object) -> str:
        return head_and_tail(
            str(text).replace(endpoint.api_key, "***") if endpoint.api_key else str(text), 800
        )

    try:
        yield
    except openai.APIStatusError as error:
        status, said = error.status_code, error.body.get("message") if isinstance(error.body, dict) else None
        raise ProviderError(
            masked(f"HTTP {status}: {said or error.body or error.response.reason_phrase}"),
            passing=status in PASSING_STATUSES or status >= 500,
            retry_after=_seconds(error.response.headers.get("retry-after", "")),
        ) from None
    except openai.APIConnectionError as error:
        raise ProviderError(
            masked(f"No answer from {endpoint.url}: {error.__cause__!r}"), passing=True
        ) from None
    except openai.APIError as error:
        raise ProviderError(masked(error.message), passing=True) from None
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise ProviderError(masked(f"The answer makes no sense: {error!r}"), passing=False) from None


def _seconds(retry_after: str) -> float | None:
    return float(retry_after) if retry_after.replace(".", "", 1).isdecimal() else None
