"""Prices from the data that ships inside genai-prices. Nothing is fetched."""

import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

from ...domain.dispatch.pricing import Price, Rate
from ...domain.money import NANO

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

_DATE_SUFFIX = re.compile(r"[-@](\d{8}|\d{4}-\d\d-\d\d|latest)$")
# Charges that a text call incurs and a `Rate` cannot express.
_OTHER_CHARGES = ("requests_kcount", "output_reasoning_mtok", "output_citation_mtok")


def look_up_price(provider: str, base_url: str, model: str) -> Price | None:
    """By the host's own list if it has one, else as the dialect's maker would charge."""
    listed = _find_model(provider, base_url, model.lower())
    if listed is None:
        return None
    # Some hosts charge by the hour of the day. A cap must hold at the dearest.
    now = datetime.now(UTC)
    today = [listed.get_prices(now + timedelta(hours=hour)) for hour in range(24)]
    return _price(max(today, key=lambda prices: _rate(prices.output_mtok, 0)))


def _find_model(provider: str, base_url: str, model: str) -> ModelInfo | None:
    from genai_prices.data import providers

    for host in providers:
        if re.match(host.api_pattern, f"{base_url}/"):
            return host.find_model(model, all_providers=providers)
    maker = next((maker for maker in providers if maker.id == provider), None)
    listed = maker.find_model(model) if maker else None
    # The lists match by prefix and substring too, which would price a local model by its namesake.
    return listed if listed and _undated(listed.id) == _undated(model) else None


def _undated(model: str) -> str:
    return _DATE_SUFFIX.sub("", model)


def _price(prices: ModelPrice) -> Price | None:
    charged = {name for name, value in vars(prices).items() if value is not None}
    is_free = not charged
    if not is_free and ("input_mtok" not in charged or not charged.isdisjoint(_OTHER_CHARGES)):
        return None
    columns = {
        "input": prices.input_mtok,
        "output": prices.output_mtok,
        "cache_read": prices.cache_read_mtok if "cache_read_mtok" in charged else prices.input_mtok,
        "cache_write": (
            prices.cache_write_mtok if "cache_write_mtok" in charged else prices.input_mtok
        ),
    }
    starts = {tier.start for column in columns.values() for tier in getattr(column, "tiers", ())}
    return Price(
        rates=tuple(
            Rate(above_tokens=start, **{name: _rate(cost, start) for name, cost in columns.items()})
            for start in sorted({0, *starts})
        )
    )


def _rate(dollars: Decimal | TieredPrices | None, above_tokens: int) -> int:
    if dollars is not None and not isinstance(dollars, Decimal):
        reached = [tier.price for tier in dollars.tiers if tier.start <= above_tokens]
        dollars = reached[-1] if reached else dollars.base
    return math.ceil((dollars or 0) * NANO)
