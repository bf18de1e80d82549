"""The protocols that models' servers speak: a module for each, and what they share."""

from dataclasses import replace
from typing import Protocol

from agents.llm.providers import anthropic, argument_names, chat_completions, http, ollama, responses
from agents.llm.providers.errors import ProviderError, translated
from agents.llm.providers.quirks import lessons_of
from agents.llm.types import Endpoint, Json, Quirks, Reply, Request


class Provider(Protocol):
    """What a protocol's module has."""

    ROUTE: str

    def url_of(self, endpoint: Endpoint, route: str) -> str: ...

    def headers(self, endpoint: Endpoint, body: Json | None = None) -> dict[str, str]: ...

    def body_for(self, endpoint: Endpoint, request: Request, quirks: Quirks) -> Json: ...

    def reader_for(self, reply: Reply, request: Request) -> http.Reader: ...


PROTOCOLS: dict[str, Provider] = {
    "chat_completions": chat_completions,
    "responses": responses,
    "anthropic": anthropic,
    "ollama": ollama,
}


def protocol_for(endpoint: Endpoint, quirks: Quirks) -> str:
    """Return the connection's protocol, unless the server has turned out to need another."""
    if "no_route" in quirks:
        return endpoint.protocol
    if endpoint.server == "Ollama":  # on its other routes it cuts a long request without a word
        return "ollama"
    return "responses" if "use_responses" in quirks else endpoint.protocol


async def complete(endpoint: Endpoint, request: Request, quirks: Quirks, reply: Reply) -> None:
    """Send the request, and fill in the reply as it arrives."""
    if not endpoint.model:
        raise ProviderError(f"No list of models from {endpoint.url}, and no model is named.", "passing")
    provider = PROTOCOLS[protocol_for(endpoint, quirks)]
    body, url = provider.body_for(endpoint, request, quirks), provider.url_of(endpoint, provider.ROUTE)
    headers, reader = provider.headers(endpoint, body), provider.reader_for(reply, request)
    with translated(endpoint):
        await http.stream(_with_key_header(endpoint, quirks), url, headers, body, reply, reader)
    finish(request, reply)


def _with_key_header(endpoint: Endpoint, quirks: Quirks) -> Endpoint:
    return replace(endpoint, wants_x_api_key=True) if "x_api_key" in quirks else endpoint


def finish(request: Request, reply: Reply) -> None:
    """Make a reply that has been read to its end ready for use, or raise an error if it is empty."""
    argument_names.restore(request, reply)
    if not (reply.text.strip() or reply.calls):
        cause = "used up its limit on output before it answered" if reply.truncated else "gave an empty reply"
        raise ProviderError(f"The model {cause}.", "no_answer")


def adapt(endpoint: Endpoint, request: Request, error: ProviderError, quirks: Quirks) -> str | None:
    """Add to `quirks` the first lesson of a refusal that changes what is sent, and return its name."""

    images = sum(len(each.images) for each in request.messages)

    def sent(known: Quirks) -> tuple[Json, int, str]:
        body = PROTOCOLS[protocol_for(endpoint, known)].body_for(endpoint, request, known)
        return (
            body,
            min(images, known.get("max_images", images)),
            _with_key_header(endpoint, known).key_header,
        )

    for name, value in lessons_of(error, endpoint, quirks, images):
        if sent(quirks | {name: value}) != sent(quirks):
            quirks[name] = value
            return name
    return None
