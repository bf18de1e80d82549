from decimal import Decimal

import genai_prices

from agents.providers.types import Endpoint
from jobs.models.run import Usage


def cost_of(usage: Usage, endpoint: Endpoint) -> Decimal | None:
    """In US dollars, from genai-prices' offline list. None if it does not know the server or the model."""
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=min(usage.cached_tokens, usage.input_tokens),
    )
    try:
        return genai_prices.calc_price(tokens, endpoint.model, provider_api_url=endpoint.url).total_price
    except LookupError:
        return None
