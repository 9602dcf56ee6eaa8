"""Ask each tier's server about its model, with free calls. No host is contacted on a guess."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...adapters.providers.client import HttpClient
from ...adapters.providers.endpoint import Endpoint
from ...adapters.providers.listing import EndpointCheck
from ...domain.dispatch.events import TierPlan
from ...domain.dispatch.health import Remedy, remedy_for
from ...domain.dispatch.terms import Failure, Tier
from ...domain.errors import InputError
from ..config import TierSettings
from ..findings import Finding, Level, failure
from ..ledger.handle import Ledger
from .tiers import endpoint_for, how_to_price, plan_at

_NEXT_STEPS = {
    Failure.BAD_KEY: "put a valid key in the variable that --api-key-env or api_key_env names",
    Failure.NO_CREDIT: "add credit, or raise the quota, at the provider",
    Failure.UNKNOWN_MODEL: "name a model that this server has, with --model or in ralph.toml",
    Failure.BAD_ENDPOINT: "check the base URL and the provider",
}


def check_tiers(
    tiers: Mapping[Tier, TierSettings], flags: TierSettings, ledger: Ledger, *, dollar_capped: bool
) -> Iterator[Finding]:
    """Tiers with the same settings are asked about once."""
    if not any(settings.provider for settings in tiers.values()):
        next_step = "pass --provider, or set tiers.all.provider in ralph.toml"
        yield Finding("endpoints", Level.INFO, "none is set, so none was contacted", next_step)
        return
    answers: dict[tuple[Endpoint, str], EndpointCheck] = {}
    sharers: dict[Finding, list[str]] = {}
    for tier, settings in tiers.items():
        for finding in _check_tier(tier, settings, flags, ledger, dollar_capped, answers):
            sharers.setdefault(finding, []).append(tier.name)
    for finding, names in sharers.items():
        yield replace(finding, check=f"{finding.check} {','.join(names)}")


def _check_tier(
    tier: Tier,
    settings: TierSettings,
    flags: TierSettings,
    ledger: Ledger,
    dollar_capped: bool,
    answers: dict[tuple[Endpoint, str], EndpointCheck],
) -> Iterator[Finding]:
    try:
        endpoint = endpoint_for(tier, settings, flags, ledger)
        plan = plan_at(endpoint, tier, settings, ledger)
        # Naming Anthropic names its host. "openai" names only a dialect.
        if settings.base_url is None and endpoint.provider != "anthropic":
            detail = f"no base URL is set; a run would try {endpoint.base_url}, which was not asked"
            yield Finding("endpoint", Level.WARNING, detail, "pass --base-url, or set base_url")
        else:
            if (endpoint, plan.model) not in answers:
                answers[endpoint, plan.model] = asyncio.run(_ask(endpoint, plan.model))
            yield from _findings(answers[endpoint, plan.model], plan, endpoint)
    except InputError as error:
        yield failure("endpoint", error, "correct that, then run `ralph doctor` again")
        return
    if dollar_capped and plan.price is None:
        detail = f"there is a dollar cap, and {plan.model} has no known price"
        yield failure("price", detail, how_to_price(plan))
    elif dollar_capped:
        yield Finding("price", Level.OK, f"{plan.model} has a price, so the dollar cap can hold")


async def _ask(endpoint: Endpoint, model: str) -> EndpointCheck:
    client = HttpClient(endpoint)
    try:
        return await client.check(model)
    finally:
        await client.aclose()


def _findings(answer: EndpointCheck, plan: TierPlan, endpoint: Endpoint) -> Iterator[Finding]:
    model, url = plan.model, endpoint.base_url
    if answer.failure:
        yield _trouble(answer, answer.failure)
    elif answer.lifecycle in ("deprecated", "retired"):
        level = Level.FAILURE if answer.lifecycle == "retired" else Level.WARNING
        yield Finding("endpoint", level, f"{model} is {answer.lifecycle}", "name a current model")
    elif answer.model_listed is False:
        detail = f"{url} answers, but does not list {model}"
        next_step = "check the model's name; some servers answer to any name"
        yield Finding("endpoint", Level.WARNING, detail, next_step)
    else:
        key = ", and accepts the key" if answer.key_accepted else ""
        if endpoint.api_key and not answer.key_accepted:
            key = "; only a real call can test the key"
        yield Finding("endpoint", Level.OK, f"{url} serves {model}{key}")
    offered = answer.context_tokens
    if offered and (plan.context_tokens or 0) > offered:
        detail = f"context_tokens is {plan.context_tokens:,}, but {model} takes {offered:,}"
        next_step = f"set context_tokens = {offered}, or give the server a longer context"
        yield Finding("context", Level.WARNING, detail, next_step)


def _trouble(answer: EndpointCheck, cause: Failure) -> Finding:
    detail = f"{cause}: {answer.detail}"
    if remedy_for(cause) is Remedy.PAUSE_ENDPOINT:
        return Finding("endpoint", Level.WARNING, detail, "try again soon; a run waits this out")
    otherwise = "check that the server is running and well, and that the base URL is right"
    return failure("endpoint", detail, _NEXT_STEPS.get(cause, otherwise))
