"""Quirks: request features that a server rejects. A worker learns them from errors, once for each model."""

import re
from collections import defaultdict

from agents.llm.providers.errors import ProviderError
from agents.llm.types import Endpoint
from agents.models.choice import Tuning

NO_VISION = (
    r"support\w* (image|vision)|image input is not supported|unknown variant .image_url"
    r"|only supported by certain|not a multimodal|content must be a string"
)
# In order: a refusal teaches the first quirk that it matches and that is not known yet.
SIGNS = {
    "effort_none": r"set reasoning_effort to 'none'",
    "max_completion_tokens": r"max_completion_tokens",
    "no_stream_options": r"stream_options",
    "no_effort": r"reasoning_effort|does not support thinking|output_config|adaptive thinking|\beffort\b",
    "no_temperature": r"temperature",
    "no_vision": NO_VISION,
    "alternating": r"must alternate|unexpected role 'user' after role 'tool'",
    "short_ids": r"with a length of 9",
    "unsigned_calls": r"missing a thought_signature",
    "drop_stale_thinking": r"bound to a different conversation",
    "reasoning_required": r"reasoning_content.* must be passed back|missing .reasoning_content",
    "no_replay": r"reasoning_content|reasoning_details|extra_content|`signature`|block_binding",
    "bad_image": r"\bimage(_url)?\b",
}
# These are about one request's content, and say nothing of the model.
FLEETING = {"bad_image"}

# llama.cpp answers these with a 500. Any other passing fault says nothing of the request.
EVEN_IN_A_FAULT = {"no_vision", "alternating"}

# Keyed by the tuning too, so that one agent's rejected setting does not affect other agents.
_learnt: defaultdict[tuple[str, str, Tuning], set[str]] = defaultdict(set)


def known(endpoint: Endpoint) -> set[str]:
    return set(_learnt[endpoint.url, endpoint.model, endpoint.tuning])


def learn(endpoint: Endpoint, error: ProviderError, quirks: set[str]) -> str | None:
    """Add the quirk that the error reveals to `quirks`, and return it. Return None if there is none."""
    for quirk, sign in SIGNS.items():
        applies = error.kind == "refused" or (error.kind == "passing" and quirk in EVEN_IN_A_FAULT)
        if applies and quirk not in quirks and re.search(sign, str(error), re.IGNORECASE):
            quirks.add(quirk)
            _learnt[endpoint.url, endpoint.model, endpoint.tuning] |= {quirk} - FLEETING
            return quirk
    return None
