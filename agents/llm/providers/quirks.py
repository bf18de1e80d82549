"""Quirks: request features that a server rejects. A worker learns them from errors, once for each model."""

import re
from collections import defaultdict
from collections.abc import Iterator

from agents.llm.providers.errors import ProviderError
from agents.llm.types import Endpoint, Quirks
from agents.models.choice import Tuning

NO_VISION = (
    r"support\w* (image|vision)|image input is not supported|unknown variant .image_url"
    r"|only supported by certain|not a multimodal|content must be a string|missing data required for image"
)
# In order: a refusal teaches the first quirk that it matches and that changes the request.
SIGNS = {
    "no_route": r"^HTTP 40[45](?!.*\bmodel\b)",
    "use_responses": r"/v1/responses|chatCompletion operation does not work",
    "effort_none": r"set reasoning_effort to 'none'",
    "no_format": r"response_format|json_schema|(text|output_config)\.format|too complex|response.mime.type",
    "no_late_tools": r"additional_tools|tool_addition|inline-tools|role .system.|'user' or 'assistant'",
    "plain_names": r"property keys should match",
    "openapi_schemas": r"unknown name .*parameters|function_declarations|functionDeclaration",
    "no_cache_control": r"cache_control",
    "no_tool_choice": r"tool.choice",
    "max_completion_tokens": r"max_completion_tokens",
    "no_stream_options": r"stream_options",
    "no_temperature": r"temperature",
    "no_summary": r"reasoning summar|reasoning\.summary|\bdisplay\b",
    "between_tools": r"between_tools",
    "always_thinks": r"between_tools|thinking.*disabled",
    "budget_thinking": r"adaptive",
    "no_effort": r"does not support thinking|think value|output_config|effort\b|'reasoning'",
    "no_vision": NO_VISION,
    "alternating": r"must alternate|unexpected role 'user' after role 'tool'",
    "short_ids": r"with a length of 9",
    "unsigned_calls": r"missing a thought_signature",
    "drop_stale_thinking": r"bound to a different conversation",
    "reasoning_required": r"reasoning_content.* must be passed back|missing .reasoning_content",
    "no_replay": r"reasoning_(content|details)|extra_content|block_binding|encrypted.content.* support",
    "stale_replay": r"`signature`|encrypted.content|item with id .* not found",
    "no_thinking": r"thinking",
    "bad_image": r"\bimage(_url)?\b",
}
TOO_MANY_IMAGES = re.compile(
    r"too many images|number of images|image count|at most \d+ image|\d+ images\b", re.IGNORECASE
)
CANNOT_STOP_THINKING = re.compile(r"budget (to )?0\b|only works in thinking mode", re.IGNORECASE)
# These say nothing lasting of the model, so they hold only for the run that met them.
FLEETING = {"bad_image", "no_format", "stale_replay", "no_route"}
# llama.cpp answers these with a 500. Any other passing fault says nothing of the request.
EVEN_IN_A_FAULT = {"no_vision", "alternating"}

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
NEXT_EFFORT = {"max": "xhigh", "xhigh": "high", "none": "low"}

# Keyed by the tuning too, so that one agent's rejected setting does not affect other agents.
_learnt: defaultdict[tuple[str, str, str, Tuning], Quirks] = defaultdict(dict)


def known(endpoint: Endpoint) -> Quirks:
    return dict(_learnt[endpoint.url, endpoint.protocol, endpoint.model, endpoint.tuning])


def remember(endpoint: Endpoint, quirks: Quirks) -> None:
    lasting = {name: value for name, value in quirks.items() if name not in FLEETING}
    _learnt[endpoint.url, endpoint.protocol, endpoint.model, endpoint.tuning] |= lasting


def effort_of(endpoint: Endpoint, quirks: Quirks) -> str:
    """Return the effort to ask for, or "" for none to be named."""
    if "no_effort" in quirks:
        return ""
    return str(quirks["efforts"][-1]) if "efforts" in quirks else endpoint.tuning.effort


def lessons_of(
    error: ProviderError, endpoint: Endpoint, quirks: Quirks, images: int
) -> Iterator[tuple[str, object]]:
    """Yield the quirks, with their values, that might answer the error. The likeliest comes first."""
    words = str(error)
    if error.kind == "key" and endpoint.protocol == "anthropic" and "x-api-key" in words.lower():
        yield "x_api_key", True
    # Some gateways refuse them with a 500. A rate limit that counts images says nothing of one request.
    if images and (error.kind == "refused" or words.startswith("HTTP 500")) and TOO_MANY_IMAGES.search(words):
        below = [each for each in map(int, re.findall(r"\b\d{1,3}\b", words)) if each < images]
        if below or error.kind == "refused":
            yield "max_images", max(below, default=images // 2)
    if error.kind == "refused":
        if most := re.search(r"max_tokens\D*\d+ > (\d+)", words):
            yield "max_tokens", int(most[1])
        tried = quirks.get("efforts", (endpoint.tuning.effort,))
        if nearest := _nearest_effort(words, tried):
            yield "efforts", (*tried, nearest)
    for quirk, sign in SIGNS.items():
        applies = error.kind == "refused" or (error.kind == "passing" and quirk in EVEN_IN_A_FAULT)
        if applies and re.search(sign, words, re.IGNORECASE):
            yield quirk, True


def _nearest_effort(words: str, tried: tuple[str, ...]) -> str | None:
    """Return the highest level below the refused one that the server offers, or else its lowest."""
    refused = tried[-1]
    if refused == "none" and CANNOT_STOP_THINKING.search(words):  # Gemini's words name no effort
        return NEXT_EFFORT[refused]
    offer = re.search(r"supported (?:values|levels)|one of|should be|must be|expected", words, re.IGNORECASE)
    if not (refused and re.search(rf"effort|think|\b{refused}\b", words)) or "/v1/responses" in words:
        return None
    listed = re.findall(r"[a-z]+", words[offer.end() :]) if offer else []
    if not (offered := [each for each in EFFORTS[1:] if each in listed and each not in tried]):
        is_named = re.search(rf"\b{refused}\b", words) and NEXT_EFFORT.get(refused) not in tried
        return NEXT_EFFORT.get(refused) if is_named else None
    below = [each for each in offered if EFFORTS.index(each) < EFFORTS.index(refused)]
    return below[-1] if below else offered[0]
