"""Finding out what a server is, which models it has, and how large a model's context is there."""

import asyncio
import time
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from agents.llm.prices import listing
from agents.llm.providers import PROTOCOLS, http
from agents.llm.providers.errors import ProviderError, translated
from agents.llm.types import Endpoint, Json
from jobs.outcomes import Failed

SECONDS_KEPT, SECONDS_TO_ANSWER, SECONDS_TO_LOAD = 60, 10, 300
# As vLLM, OpenRouter, Groq, Mistral and Anthropic name it in their lists of models.
CONTEXT_NAMES = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
)
OWNERS = {"llamacpp": "llama.cpp", "vllm": "vLLM", "sglang": "SGLang"}

_findings: dict[tuple[object, ...], tuple[float, asyncio.Task[Endpoint]]] = {}


async def examined(endpoint: Endpoint) -> Endpoint:
    """Return the endpoint with its server, its context and, if the server has only one, its model."""
    listed = listing(endpoint.model, endpoint.url) if endpoint.model else None
    if listed and listed.context:
        return replace(endpoint, context=listed.context, context_source="the price list")
    caller = endpoint.api_key, endpoint.cloud, *endpoint.headers.items()
    key = endpoint.url, endpoint.protocol, endpoint.model, caller, endpoint.tuning.context_tokens
    if key not in _findings or _findings[key][0] < time.monotonic():
        _findings[key] = time.monotonic() + SECONDS_KEPT, asyncio.create_task(_examine(endpoint, key))
    found = await asyncio.shield(_findings[key][1])  # the runs of a burst share one examination
    facts: Any = {name: getattr(found, name) for name in ("model", "server", "context", "context_source")}
    return replace(endpoint, **facts)


async def list_models(endpoint: Endpoint) -> list[Json]:
    protocol = PROTOCOLS[endpoint.protocol]
    with translated(endpoint):
        answer = await http.fetch(
            endpoint, protocol.url_of(endpoint, "models"), protocol.headers(endpoint), SECONDS_TO_ANSWER
        )
        return [each | {"id": str(each["id"])} for each in answer["data"]]


async def _examine(endpoint: Endpoint, key: tuple[object, ...]) -> Endpoint:
    server = Server(endpoint)
    try:
        return await server.examine()
    finally:
        if server.is_away or not server.endpoint.model:  # so it is asked again
            _findings.pop(key, None)


@dataclass
class Server:
    endpoint: Endpoint
    is_away: bool = False

    async def examine(self) -> Endpoint:
        entry = await self._entry()
        name = OWNERS.get(str(entry.get("owned_by")), "")
        context = _count(*map(entry.get, CONTEXT_NAMES))
        if self.endpoint.model and not (context or self.endpoint.cloud):
            found = await asyncio.gather(self._ollama(), self._llama_cpp(), self._lm_studio())
            name, context = next(filter(None, found), (name, None))
        if context:
            return replace(self.endpoint, server=name, context=context, context_source="the server")
        listed = listing(self.endpoint.model, None) if self.endpoint.model and not name else None
        if listed and listed.context:
            return replace(self.endpoint, context=listed.context, context_source="the price list")
        return replace(self.endpoint, server=name)

    async def _entry(self) -> Json:
        """Return the model's entry in the server's list. Where no model is named, take the only one."""
        try:
            entries = await list_models(self.endpoint)
            trouble = f"its server has {', '.join(each['id'] for each in entries[:20]) or 'none'}"
        except ProviderError as error:
            entries, trouble = [], f"its server did not list its models ({error})"
            self.is_away = error.kind in ("passing", "timeout")
        if not self.endpoint.model and len(entries) == 1:
            self.endpoint = replace(self.endpoint, model=entries[0]["id"])
        if not (self.endpoint.model or self.is_away):
            name = self.endpoint.connection
            problem = f"The connection {name} has no default model, and {trouble}."
            raise Failed("not_configured", f"{problem} Set NIGHTCREW_MODEL to {name}/MODEL.")
        return next((each for each in entries if each["id"] == self.endpoint.model), {})

    async def _ollama(self) -> tuple[str, int | None] | None:
        """It chooses a context by the machine's memory, as it loads a model."""
        if not isinstance((running := await self._get("api/ps")).get("models"), list):
            return None
        model = {"model": self.endpoint.model}
        if not (self._context_among(running) or self.endpoint.tuning.context_tokens):
            await self._get("api/chat", model | {"messages": [], "stream": False}, SECONDS_TO_LOAD)
            running = await self._get("api/ps")
        if context := self._context_among(running):
            return "Ollama", context
        shown = await self._get("api/show", model)
        # The context that it was trained with may not fit in this machine's memory.
        facts = (
            _object(shown.get("model_info")) if shown.get("remote_host") or "cloud" in model["model"] else {}
        )
        return "Ollama", _count(*(value for name, value in facts.items() if name.endswith(".context_length")))

    def _context_among(self, running: Json) -> int | None:
        names = self.endpoint.model.lower(), f"{self.endpoint.model.lower()}:latest"
        ours = [each for each in _objects(running.get("models")) if str(each.get("name")).lower() in names]
        return _count(*(each.get("context_length") for each in ours))

    async def _llama_cpp(self) -> tuple[str, int | None] | None:
        properties = await self._get(f"props?{urlencode({'model': self.endpoint.model})}")
        context = _count(_object(properties.get("default_generation_settings")).get("n_ctx"))
        return ("llama.cpp", context) if context else None

    async def _lm_studio(self) -> tuple[str, int | None] | None:
        for model in _objects((await self._get("api/v1/models")).get("models")):
            if model.get("key") == self.endpoint.model:
                settings = [_object(each.get("config")) for each in _objects(model.get("loaded_instances"))]
                return "LM Studio", _count(*(each.get("context_length") for each in settings))
        return None

    async def _get(self, route: str, body: Json | None = None, seconds: float = SECONDS_TO_ANSWER) -> Json:
        """Most servers have no such route, and then the answer is empty."""
        headers = PROTOCOLS[self.endpoint.protocol].headers(self.endpoint)
        try:
            with translated(self.endpoint):
                url = f"{self.endpoint.root}/{route}"
                return _object(await http.fetch(self.endpoint, url, headers, seconds, body))
        except ProviderError as error:
            self.is_away |= error.kind in ("passing", "timeout")
            return {}


def _count(*values: object) -> int | None:
    return next((each for each in values if type(each) is int and 0 < each < 10**9), None)


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[Json]:
    return list(map(_object, value)) if isinstance(value, list) else []
