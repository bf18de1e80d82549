"""What a call costs, and what else the offline list in genai-prices knows of a model."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

from agents.llm.types import Endpoint
from agents.models.connection import OPENAI, Price, is_makers
from jobs.models.budget import Usage

LIKELY_OUTPUT = 1_000  # tokens
MILLION, NOTHING = 1_000_000, Decimal(0)
MANTLE = re.compile(r"https://bedrock-mantle\.([a-z0-9-]+)\.api\.aws/")

# A moving average of what each model's calls have cost in this process.
_lately: dict[str, Decimal] = {}
_rates: dict[tuple[int, int], tuple[Price, Decimal]] = {}


class Listing(NamedTuple):
    context: int | None
    facts: Any  # the list's own record of the model


def cost_of(usage: Usage, endpoint: Endpoint) -> Decimal | None:
    """In US dollars: as the provider reported it, or by the connection's prices, or by the list."""
    if usage.cost is not None:
        return usage.cost
    if not (found := _price_of(endpoint, usage.input_tokens)):
        return None
    (price, fee), cached = found, min(usage.cached_tokens, usage.input_tokens)
    written = min(usage.cache_write_tokens, usage.input_tokens - cached)
    read = (usage.input_tokens - cached - written) * price.input
    read += cached * (price.input if price.cached is None else price.cached)
    read += written * (price.input if price.cache_write is None else price.cache_write)
    return fee + (read + usage.output_tokens * price.output) / MILLION


def uncached_cost(endpoint: Endpoint, input_tokens: int, output_tokens: int) -> Decimal | None:
    if not (found := _price_of(endpoint, input_tokens)):
        return None
    price, fee = found
    return fee + (input_tokens * price.input + output_tokens * price.output) / MILLION


def cost_of_audio(endpoint: Endpoint, seconds: float, read: int, written: int) -> Decimal | None:
    """The list prices a transcription by its length, or by its tokens."""
    import genai_prices  # slow to import

    if not (listed := listing(endpoint.model, endpoint.url)):
        return None
    usage = genai_prices.Usage(
        audio_seconds=ceil(seconds),
        input_audio_seconds=ceil(seconds),
        input_tokens=read,
        input_audio_tokens=read,
        output_tokens=written,
    )
    return round(Decimal(listed.facts.get_prices(datetime.now(UTC)).calc_price(usage)["total_price"]), 9)


def _price_of(endpoint: Endpoint, input_tokens: int) -> tuple[Price, Decimal] | None:
    if endpoint.own_price:
        return endpoint.own_price, NOTHING
    return _listed_price(listed, input_tokens) if (listed := listing(endpoint.model, endpoint.url)) else None


def _listed_price(listed: Listing, input_tokens: int) -> tuple[Price, Decimal]:
    """Return the rates and the fee for a request. They may depend on the date, the hour and its length."""
    prices = listed.facts.get_prices(datetime.now(UTC))
    starts = (tier.start for each in vars(prices).values() for tier in getattr(each, "tiers", ()))
    shortest = max((start + 1 for start in starts if start < input_tokens), default=0)
    if (key := (id(prices), shortest)) not in _rates:  # the list is never unloaded, so an id is not reused
        _rates[key] = _rates_from(prices, shortest)
    return _rates[key]


def _rates_from(prices: Any, shortest: int) -> tuple[Price, Decimal]:
    """Ask the list what one more token of each kind costs, since it is too slow to ask about every call."""
    import genai_prices  # slow to import

    def cost(more: int = 0, output: int = 0, cached: int = 0, written: int = 0) -> Decimal:
        usage = genai_prices.Usage(
            input_tokens=shortest + more,
            output_tokens=output,
            cache_read_tokens=cached,
            cache_write_tokens=written,
        )
        return Decimal(prices.calc_price(usage)["total_price"])

    least = cost()
    price = Price(
        input=(cost(1) - least) * MILLION,
        output=(cost(output=1) - least) * MILLION,
        cached=(cost(1, cached=1) - least) * MILLION,
        cache_write=(cost(1, written=1) - least) * MILLION,
    )
    return price, least - shortest * price.input / MILLION


def likely_cost(endpoint: Endpoint, input_tokens: int) -> Decimal:
    """The cost with a reply of usual length, or what the model's calls have cost lately if that is more.

    The latter is all that is known of a model that has no price, but whose provider reports each cost.
    """
    output = min(LIKELY_OUTPUT, endpoint.tuning.max_output_tokens or LIKELY_OUTPUT)
    if (usual := uncached_cost(endpoint, input_tokens, output)) == 0:
        return NOTHING
    return max(usual or NOTHING, _lately.get(endpoint.pricing, NOTHING))


def note_cost(endpoint: Endpoint, cost: Decimal | None) -> None:
    if cost:
        key = endpoint.pricing
        _lately[key] = (3 * _lately.get(key, NOTHING) + cost) / 4


@lru_cache(maxsize=256)
def listing(model: str, url: str | None) -> Listing | None:
    """Find the model among those of the provider at this address or, with None, by its name alone."""
    from genai_prices.data_snapshot import get_snapshot  # slow to import

    name = model.removeprefix("models/").lower()
    address = OPENAI[0] if url and is_makers(url, "responses") else url
    if address and ".googleapis.com/" in address:
        name = name.removeprefix("google/")  # as Vertex names Gemini
    if address and (mantle := MANTLE.match(address)):  # the list knows only Bedrock's older address
        address = f"https://bedrock-runtime.{mantle[1]}.amazonaws.com"
    with suppress(LookupError):
        found: Any = get_snapshot().find_provider_model(name, None, None, address)
        return Listing(found[1].context_window, found[1])
    return None
