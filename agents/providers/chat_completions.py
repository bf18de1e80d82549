"""OpenAI's Chat Completions, streamed, through the SDK's low-level `post`: typed calls cost far more CPU."""

from collections.abc import Set
from functools import cache, lru_cache
from typing import Any

import httpx2
import openai

from agents.providers.chat_requests import body_for
from agents.providers.chat_streams import Stream
from agents.providers.errors import refusal, translated
from agents.providers.types import Endpoint, Reply, Request


async def complete(endpoint: Endpoint, request: Request, quirks: Set[str], reply: Reply) -> None:
    body, stream = body_for(endpoint, request, quirks), Stream(reply)
    reply.note("sent", body)
    with translated(openai, endpoint):
        chunks = await _client(endpoint.url, endpoint.api_key).post(
            "/chat/completions", body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[Any]
        )
        async with chunks:
            if chunks.response.headers.get("content-type", "").startswith("application/json"):
                await chunks.response.aread()
                raise refusal(None, chunks.response.json(), chunks.response.headers)
            reply.accepted = True
            async for chunk in chunks:
                reply.note("received", chunk)
                stream.add(chunk)
        stream.end()


async def list_models(endpoint: Endpoint) -> list[str]:
    with translated(openai, endpoint):
        listing: Any = await _client(endpoint.url, endpoint.api_key).get("/models", cast_to=object)
        return [str(model["id"]) for model in listing["data"]]


@cache
def _http() -> httpx2.AsyncClient:
    return openai.DefaultAioHttpClient(limits=httpx2.Limits(max_connections=None), follow_redirects=False)


@lru_cache(maxsize=64)
def _client(url: str, api_key: str) -> openai.AsyncOpenAI:
    is_azure = httpx2.URL(url).host.endswith(".azure.com")
    return openai.AsyncOpenAI(
        base_url=url,
        api_key=api_key or "none",  # given no key, the SDK would send OPENAI_API_KEY to this server
        default_headers={"api-key": api_key} if is_azure else None,
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=15),
        http_client=_http(),
    )
