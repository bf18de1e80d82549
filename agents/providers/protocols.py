from agents.providers import anthropic, chat_completions
from agents.providers.types import Provider

PROVIDERS: dict[str, Provider] = {"chat_completions": chat_completions, "anthropic": anthropic}
