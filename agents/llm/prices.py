"""What a call costs, and what else the offline list in genai-prices knows of a model."""

from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from agents.llm.types import Endpoint
from agents.models.connection import OPENAI, Price, is_makers
from jobs.models.budget import Usage

LIKELY_OUTPUT = 1_000  # tokens

# A moving average of what each model's calls have cost in this process.
_lately: dict[str, Decimal] = {}


class Listing(NamedTuple):
    provider: str
    model: str
    context: int | None


def cost_of(usage: Usage, endpoint: Endpoint) -> Decimal | None:
    """In US dollars: as the provider reported it, or by the connection's prices, or by the list."""
    if usage.cost is not None:
        return usage.cost
    cached = min(usage.cached_tokens, usage.input_tokens)
    written = min(usage.cache_write_tokens, usage.input_tokens - cached)
    if price := _own_price(endpoint):
        rates = [
            (cached, price.cached),
            (written, price.cache_write),
            (usage.input_tokens - cached - written, None),
        ]
        read = sum(count * (price.input if rate is None else rate) for count, rate in rates)
        return (read + usage.output_tokens * price.output) / 1_000_000
    if not (listed := listing(endpoint.model, endpoint.url)):
        return None
    import genai_prices  # slow to import

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=written,
    )
    return genai_prices.calc_price(tokens, listed.model, provider_id=listed.provider).total_price


def likely_cost(endpoint: Endpoint, input_tokens: int) -> Decimal:
    """The cost with a reply of usual length, or what the model's calls have cost lately if that is more.

    The latter is all that is known of a model that has no price, but whose provider reports each cost.
    """
    output = min(LIKELY_OUTPUT, endpoint.tuning.max_output_tokens or LIKELY_OUTPUT)
    if (usual := cost_of(Usage(input_tokens, output), endpoint)) == 0:
        return Decimal(0)
    return max(usual or Decimal(0), _lately.get(_key_of(endpoint), Decimal(0)))


def note_cost(endpoint: Endpoint, cost: Decimal | None) -> None:
    if cost:
        key = _key_of(endpoint)
        _lately[key] = (3 * _lately.get(key, Decimal(0)) + cost) / 4


def _key_of(endpoint: Endpoint) -> str:
    """Earlier costs say nothing once the connection has another address or other prices."""
    return f"{endpoint} {endpoint.url} {endpoint.prices}"


def _own_price(endpoint: Endpoint) -> Price | None:
    """A model may be named as the console shows it, and with or without Google's `models/`."""
    bare = endpoint.model.removeprefix("models/")
    models = endpoint.model, bare, f"models/{bare}"
    names = [*models, *(f"{endpoint.connection}/{each}" for each in models)]
    return next((Price(**endpoint.prices[name]) for name in names if name in endpoint.prices), None)


@lru_cache(maxsize=256)
def listing(model: str, url: str | None) -> Listing | None:
    """Find the model among those of the provider at this address or, with None, by its name alone."""
    from genai_prices.data_snapshot import get_snapshot  # slow to import

    name = model.removeprefix("models/").lower()
    address = OPENAI[0] if url and is_makers(url, "responses") else url
    with suppress(LookupError):
        found: Any = get_snapshot().find_provider_model(name, None, None, address)
        return Listing(found[0].id, name, found[1].context_window)
    return None
