"""The well-known providers: where each is, and which of its models are used when none is named."""

from functools import lru_cache
from typing import NamedTuple

from yarl import URL


class Preset(NamedTuple):
    label: str
    url: str
    model: str
    transcription_model: str = ""


# By the name of the connection that NAME_API_KEY makes. The first that has a key is the default.
PRESETS = {
    "openai": Preset("OpenAI", "https://api.openai.com/v1", "gpt-5.4-mini", "gpt-transcribe"),
    "anthropic": Preset("Anthropic", "https://api.anthropic.com", "claude-sonnet-5-5"),
    "gemini": Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.8-flash"),
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "openai/gpt-5.4-mini"),
    "groq": Preset("Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b", "whisper-large-v3-turbo"),
    "mistral": Preset(
        "Mistral", "https://api.mistral.ai/v1", "mistral-medium-latest", "voxtral-mini-transcribe-3-0"
    ),
    "deepseek": Preset("DeepSeek", "https://api.deepseek.com/v1", "deepseek-flash"),
}
# The connections that NAME_BASE_URL makes, and that use the host's credentials. Each has an extra.
CLOUDS = ("bedrock", "vertex")


def is_at(url: str, providers: str) -> bool:
    """Whether the first address is on the host of the second, or in one of its regions."""
    own, theirs = URL(url), URL(providers)
    return own.port == theirs.port and f".{own.host}".endswith(f".{theirs.host}")


@lru_cache(maxsize=64)
def preset_at(url: str) -> Preset | None:
    return next((each for each in PRESETS.values() if is_at(url, each.url)), None)
