"""OpenAI's Chat Completions, streamed."""

from collections.abc import Set

from agents.providers import http
from agents.providers.chat_requests import body_for
from agents.providers.chat_streams import Stream
from agents.providers.errors import translated
from agents.providers.types import Endpoint, Reply, Request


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
