"""What a server will not take. A worker learns it from the refusal, once for each model."""

import re
from collections import defaultdict

from agents.providers.types import Endpoint

# In order: a refusal teaches the first quirk that it matches and that is not known yet.
SIGNS = {
    "effort_none": r"set reasoning_effort to 'none'",
    "max_completion_tokens": r"max_completion_tokens",
    "no_stream_options": r"stream_options",
    "no_effort": r"reasoning_effort|does not support thinking|output_config|adaptive thinking|\beffort\b",
    "no_temperature": r"temperature",
    "no_vision": r"image input|image_url|multimodal|content must be a string|does not support (vision|image)",
    "short_ids": r"with a length of 9",
    "unsigned_calls": r"missing a thought_signature",
    "drop_stale_thinking": r"bound to a different conversation",
    "reasoning_required": r"reasoning_content.* must be passed back|missing .reasoning_content",
    "no_replay": r"reasoning_content|reasoning_details|extra_content|`signature`|block_binding",
    "bad_image": r"\bimage\b",
}
# These are about one request's content, and say nothing of the model.
FLEETING = {"bad_image"}

_learnt: defaultdict[tuple[str, str], set[str]] = defaultdict(set)


def known(endpoint: Endpoint) -> set[str]:
    return set(_learnt[endpoint.url, endpoint.model])


def learn(endpoint: Endpoint, refusal: str, quirks: set[str]) -> str | None:
    """Add to `quirks` what the refusal shows, and return that."""
    for quirk, sign in SIGNS.items():
        if quirk not in quirks and re.search(sign, refusal, re.IGNORECASE):
            quirks.add(quirk)
            _learnt[endpoint.url, endpoint.model] |= {quirk} - FLEETING
            return quirk
    return None
