"""What a call costs."""

from decimal import Decimal
from functools import lru_cache

from agents.llm.types import Endpoint
from agents.models.connection import Price
from jobs.models.budget import Usage


def cost_of(usage: Usage, endpoint: Endpoint) -> Decimal | None:
    """In US dollars, by the connection's prices or else genai-prices' list. None if neither has it."""
    cached = min(usage.cached_tokens, usage.input_tokens)
    if endpoint.model in endpoint.prices:
        price = Price(**endpoint.prices[endpoint.model])
        cached_price = price.input if price.cached is None else price.cached
        read = (usage.input_tokens - cached) * price.input + cached * cached_price
        return (read + usage.output_tokens * price.output) / 1_000_000
    if not _is_listed(endpoint.model, endpoint.url):
        return None
    return _listed_cost(usage, cached, endpoint.model, endpoint.url)


@lru_cache(maxsize=256)
def _is_listed(model: str, url: str) -> bool:
    return _listed_cost(Usage(), 0, model, url) is not None


def _listed_cost(usage: Usage, cached: int, model: str, url: str) -> Decimal | None:
    import genai_prices  # slow to import

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=cached,
        cache_write_tokens=usage.caching_tokens,
    )
    try:
        return genai_prices.calc_price(tokens, model, provider_api_url=url).total_price
    except LookupError:
        return None
