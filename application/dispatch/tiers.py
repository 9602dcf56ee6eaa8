"""Which model serves each tier: flags, then the environment, then the file, then defaults."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from ...adapters.providers.endpoint import Endpoint, resolve_endpoint
from ...adapters.providers.prices import look_up_price
from ...domain.dispatch.calls import ModelClient
from ...domain.dispatch.events import TierPlan
from ...domain.dispatch.pricing import Price, Rate
from ...domain.dispatch.terms import Tier
from ...domain.errors import InputError
from ..config import Config, PriceSettings, TierSettings, from_options
from ..ledger.handle import Ledger
from .destinations import price_to_count, require_allowed

DEFAULT_CONCURRENCY = 4
ANTHROPIC_MODELS = {
    Tier.T1: "claude-haiku-5-5",
    Tier.T2: "claude-sonnet-5-6",
    Tier.T3: "claude-opus-5-6",
}
_HOST_BOUND = ("price", "context_tokens", "token_field")


@dataclass(frozen=True)
class Lane:
    """A tier's plan, which the ledger records, and the client that carries it out."""

    plan: TierPlan
    client: ModelClient


def tiers_named(names: Collection[str]) -> list[Tier]:
    """By `T1` or by `T1_extract`. No name means all."""
    known = {name.upper(): tier for tier in Tier for name in (tier.name, tier.value)}
    if isinstance(names, str) or not all(str(name).upper() in known for name in names):
        raise InputError("tiers is a list that holds any of T1, T2 and T3")
    chosen = {known[name.upper()] for name in names}
    return [tier for tier in Tier if tier in chosen or not chosen]


def tier_settings(config: Config, tier: Tier, flags: TierSettings) -> TierSettings:
    name = tier.name.lower()
    from_file = _stack(getattr(config.tiers, name), config.tiers.all)
    model = flags.model or os.environ.get(f"RALPH_{tier.name}_MODEL") or None
    return _stack(from_options(TierSettings, model=model).over(flags), from_file)


def all_tier_settings(
    config: Config, flags: Mapping[Tier, TierSettings]
) -> dict[Tier, TierSettings]:
    """Of each tier that has `flags`."""
    tiers = {tier: tier_settings(config, tier, given) for tier, given in flags.items()}
    has_url = any(given.base_url for given in flags.values())
    if has_url and len({each.provider for each in tiers.values()}) > 1:
        raise InputError(
            "--base-url would send every tier, and every tier's key, to one server, but ralph.toml "
            "gives the tiers different providers; set base_url there, or add --provider"
        )
    return tiers


def endpoint_for(
    tier: Tier, settings: TierSettings, flags: TierSettings, ledger: Ledger
) -> Endpoint:
    if settings.provider is None:
        raise InputError(
            f"{tier.name} has no provider; pass --provider anthropic or --provider openai, "
            "or set it in ralph.toml"
        )
    folder = ledger.config_file.parent if ledger.config_file else Path.cwd()
    endpoint = resolve_endpoint(
        settings.provider,
        base_url=settings.base_url,
        api_key_env=settings.api_key_env,
        environ=os.environ,
        structured_output=settings.structured_output is not False,
        effort=settings.effort,
        token_field=settings.token_field,
        ca_bundle=folder / settings.ca_bundle if settings.ca_bundle else None,
    )
    require_allowed(endpoint, flags, ledger)
    return endpoint


def plan_for(tier: Tier, settings: TierSettings, provider: str, base_url: str | None) -> TierPlan:
    """With no `base_url` the client is the user's own, and only a configured price applies."""
    model = settings.model or (ANTHROPIC_MODELS[tier] if provider == "anthropic" else None)
    if model is None:
        raise InputError(
            f"{tier.name} has no model, and an OpenAI-compatible server has no default; pass "
            f"--model, or set RALPH_{tier.name}_MODEL or tiers.{tier.name.lower()}.model"
        )
    price = _price(settings.price) if settings.price else None
    if price is None and base_url:
        price = look_up_price(provider, base_url, model)
    # Anthropic's current models think by default, and that counts against the cap.
    max_tokens = 4096 if tier is Tier.T1 and provider != "anthropic" else 8192
    return TierPlan(
        tier=tier,
        provider=provider,
        base_url=base_url,
        model=model,
        max_tokens=settings.max_tokens or max_tokens,
        context_tokens=settings.context_tokens,
        structured_output=settings.structured_output is not False,
        effort=settings.effort,
        concurrency=settings.concurrency or DEFAULT_CONCURRENCY,
        price=price,
    )


def plan_at(endpoint: Endpoint, tier: Tier, settings: TierSettings, ledger: Ledger) -> TierPlan:
    plan = plan_for(tier, settings, endpoint.provider, endpoint.base_url)
    if settings.price is None:
        return plan
    return replace(plan, price=price_to_count(_price(settings.price), plan.model, endpoint, ledger))


def http_lanes(
    settings: Mapping[Tier, TierSettings], flags: TierSettings, ledger: Ledger
) -> dict[Tier, Lane]:
    """Tiers at the same endpoint share one client."""
    from ...adapters.providers.client import HttpClient

    endpoints = {tier: endpoint_for(tier, each, flags, ledger) for tier, each in settings.items()}
    clients = {endpoint: HttpClient(endpoint) for endpoint in set(endpoints.values())}
    return {
        tier: Lane(plan_at(at, tier, settings[tier], ledger), clients[at])
        for tier, at in endpoints.items()
    }


def own_lanes(settings: Mapping[Tier, TierSettings], client: ModelClient) -> dict[Tier, Lane]:
    name = type(client).__name__
    unnamed = TierSettings(model=name)
    return {
        tier: Lane(plan_for(tier, chosen.over(unnamed), f"python:{name}", None), client)
        for tier, chosen in settings.items()
    }


def how_to_price(plan: TierPlan) -> str:
    return (
        f"set tiers.{plan.tier.name.lower()}.price = {{ input = …, output = … }} in ralph.toml, "
        "in dollars per million tokens"
    )


def _stack(upper: TierSettings | None, lower: TierSettings | None) -> TierSettings:
    """What was meant for one provider, host or model does not carry over to another."""
    upper, lower = upper or TierSettings(), lower or TierSettings()
    dropped: dict[str, object] = {}
    if upper.model and lower.model and upper.model != lower.model:
        dropped["price"] = None
    if upper.provider and lower.provider and upper.provider != lower.provider:
        dropped = dict.fromkeys(("base_url", "api_key_env", "model", *_HOST_BOUND))
    elif upper.base_url and lower.base_url and _host(upper.base_url) != _host(lower.base_url):
        # No key at all: the default variable may hold the other host's.
        dropped = {**dict.fromkeys(_HOST_BOUND), "api_key_env": ""}
    return upper.over(lower.model_copy(update=dropped))


def _host(url: str) -> list[str]:
    return url.lower().split("/")[:3]


def _price(price: PriceSettings) -> Price:
    rate = Rate(
        input=price.input,
        output=price.output,
        cache_read=price.input if price.cache_read is None else price.cache_read,
        cache_write=price.input if price.cache_write is None else price.cache_write,
    )
    return Price(rates=(rate,))
