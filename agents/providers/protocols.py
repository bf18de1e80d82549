import asyncio
from importlib import import_module
from typing import cast

from agents.providers.types import Provider

MODULES = {"chat_completions": "agents.providers.chat_completions", "anthropic": "agents.providers.anthropic"}

_loaded: dict[str, Provider] = {}


async def provider_for(protocol: str) -> Provider:
    """Imported on demand and off the loop, since each SDK takes a second."""
    if protocol not in _loaded:
        _loaded[protocol] = cast("Provider", await asyncio.to_thread(import_module, MODULES[protocol]))
    return _loaded[protocol]
