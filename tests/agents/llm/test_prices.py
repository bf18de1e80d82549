"""The rates that are kept for a listed model give what the list itself would work out."""

import random
from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
from genai_prices.data_snapshot import get_snapshot

from agents.llm import prices
from agents.llm.types import Endpoint
from jobs.models.budget import Usage

ENDPOINT = Endpoint("c", "http://server", "m", "")
LENGTHS = (0, 900, 128_000, 199_999, 200_000, 200_001, 272_001, 1_500_000)  # around the usual tiers


def priced_at(moment, model, monkeypatch):
    monkeypatch.setattr(prices, "listing", lambda *_: prices.Listing(None, model))
    monkeypatch.setattr(prices, "datetime", type("Clock", (), {"now": lambda _: moment}))


def test_every_listed_model_costs_what_the_list_says(monkeypatch):
    dice = random.Random(1)
    for provider in get_snapshot().providers:
        for model in provider.models:
            for read in dice.sample(LENGTHS, 3):
                moment = datetime(dice.choice([2025, 2027]), 1, 5, dice.randrange(24), tzinfo=UTC)
                priced_at(moment, model, monkeypatch)
                output, cached, written = (dice.randint(0, read // 2) for _ in range(3))
                tokens = genai_prices.Usage(
                    input_tokens=read,
                    output_tokens=output,
                    cache_read_tokens=cached,
                    cache_write_tokens=written,
                )
                expected = model.calc_price(tokens, provider, genai_request_timestamp=moment).total_price
                cost = prices.cost_of(Usage(read, output, cached, cache_write_tokens=written), ENDPOINT)
                assert abs(cost - expected) < Decimal("1e-15"), (provider.id, model.id)
