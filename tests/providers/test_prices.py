import math
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers

from ralph.adapters.providers.prices import look_up_price
from ralph.domain.dispatch.calls import Usage
from ralph.domain.money import NANO

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com"
LOCAL = "http://127.0.0.1:8000"
USAGES = [
    Usage(1234, 567),
    Usage(9000, 100, 4000, 3000),
    *(Usage(edge + over, 50, 7, 11) for edge in (100_000, 200_000, 272_000) for over in (0, 1)),
]


def oracle(usage, model, url, when=None):
    counts = {name: getattr(usage, name) for name in Usage.__slots__}
    found = genai_prices.calc_price(
        genai_prices.Usage(**counts), model, provider_api_url=url, genai_request_timestamp=when
    )
    return math.ceil(found.total_price * NANO)


@pytest.mark.parametrize(
    ("host", "url"),
    [("anthropic", ANTHROPIC), ("openai", OPENAI), ("openrouter", "https://openrouter.ai/api")],
)
def test_costs_agree_with_genai_prices(host, url):
    models = next(provider.models for provider in providers if provider.id == host)
    prices = {model.id: look_up_price("openai", url, model.id) for model in models[:120]}
    priced = {model: price for model, price in prices.items() if price}
    assert len(priced) > 20
    for model, price in priced.items():
        costs = [price.cost(usage) for usage in USAGES]
        assert costs == [oracle(usage, model, url) for usage in USAGES], model


@pytest.mark.parametrize(
    ("model", "dollars"),
    [
        ("claude-haiku-4-5-20251001", (1, 5, 0.10)),
        ("claude-sonnet-4-6", (3, 15, 0.30)),
        ("claude-opus-4-8", (5, 25, 0.50)),
        ("claude-haiku-5-5", (0.10, 0.50, 0.01)),
        ("claude-sonnet-5-6", (2, 10, 0.10)),
        ("claude-opus-5-6", (4, 20, 0.20)),
        ("claude-fable-5-2", (8, 40, 0.20)),
        ("claude-opus-4-5", (5, 25, 0.50)),
    ],
)
def test_anthropics_models_have_its_prices_behind_a_gateway_too(model, dollars):
    price = look_up_price("anthropic", ANTHROPIC, model)
    rate = price.rates[0]
    assert (rate.input / NANO, rate.output / NANO, rate.cache_read / NANO) == dollars
    assert look_up_price("anthropic", LOCAL, model) == price


def test_a_price_that_changes_through_the_day_is_taken_at_its_dearest():
    url, usage = "https://api.deepseek.com", Usage(1000, 1000)
    hours = [datetime.now(UTC).replace(hour=hour) for hour in range(24)]
    costs = {oracle(usage, "deepseek-r1", url, hour) for hour in hours}
    assert len(costs) > 1
    assert look_up_price("openai", url, "deepseek-r1").cost(usage) == max(costs)


@pytest.mark.parametrize(
    ("provider", "url", "model"),
    [
        ("openai", LOCAL, "smol"),
        ("openai", LOCAL, "llama3-moderation"),
        ("openai", LOCAL, "gpt-5-nano-distill-qwen"),
        ("anthropic", LOCAL, "claude-3-opus-distill-7b"),
        ("anthropic", ANTHROPIC, "claude-nonesuch"),
        ("openai", OPENAI, ""),
    ],
)
def test_an_unknown_model_has_no_price(provider, url, model):
    assert look_up_price(provider, url, model) is None
