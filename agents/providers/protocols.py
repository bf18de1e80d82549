from importlib import import_module
from typing import cast

from agents.providers.types import Provider

MODULES = {"chat_completions": "agents.providers.chat_completions", "anthropic": "agents.providers.anthropic"}


def provider_for(protocol: str) -> Provider:
    """Imported on demand, since each SDK takes a second that only workers need to spend."""
    return cast("Provider", import_module(MODULES[protocol]))
