"""What some jobs may cost, at best and at worst, before any call is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...adapters.providers.endpoint import DEFAULT_BASE_URLS
from ...domain.dispatch.calls import Usage
from ...domain.dispatch.events import TierPlan
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Tier
from ...domain.errors import InputError
from ...domain.money import to_dollars
from ..config import Config, TierSettings
from ..ledger.transaction import Transaction
from .tiers import plan_for, tier_settings

_BYTES_PER_TOKEN = 4
_SHORT_REPLY_TOKENS = 200


@dataclass(frozen=True)
class Estimate:
    """At best, each job takes one short reply and one review. At worst, it uses every attempt and
    rework, and every reply runs to its token cap. Calls that fail at the endpoint are not counted.
    """

    best_calls: int
    worst_calls: int
    best_usd: str | None
    """None when a tier's model has no known price."""
    worst_usd: str | None
    models: dict[str, str]


def estimate(transaction: Transaction, jobs: Sequence[Job], config: Config) -> Estimate:
    campaign, policy = transaction.campaign, transaction.campaign.policy
    assert campaign.critic is not None
    plans = _plans(config)
    priced = bool(plans) and all(plan.price for plan in plans.values())
    prompts = {name: len(transaction.content(k.seq).body) for name, k in campaign.kinds.items()}
    critic_prompt = len(transaction.content(campaign.critic.seq).body)
    best_calls = worst_calls = best = worst = 0
    for job in jobs:
        gated = campaign.is_gated(job)
        tries = policy.max_attempts * (policy.max_reworks + 1 if gated else 1)
        payload = len(transaction.content(job.payload).body)
        results = len(campaign.results_read_by(job) or ())
        # Each step: its first tier, the tiers it may use, its prompt, and the replies it is shown.
        steps = [(job.tier, {job.tier, Tier.T2}, prompts[job.kind], results)]
        if gated:
            steps.append((Tier.T3, {Tier.T3}, critic_prompt, results + 1))
        for first, tiers, prompt, shown in steps:
            best_calls, worst_calls = best_calls + 1, worst_calls + tries
            if priced:
                best += _best(plans[first], prompt + payload, shown)
                worst += tries * max(_worst(plans, t, prompt + payload, shown) for t in tiers)
    return Estimate(
        best_calls,
        worst_calls,
        to_dollars(best) if priced else None,
        to_dollars(worst) if priced else None,
        {tier.value: plan.model for tier, plan in plans.items()},
    )


def _best(plan: TierPlan, size: int, replies_shown: int) -> int:
    assert plan.price is not None
    tokens = size // _BYTES_PER_TOKEN + replies_shown * _SHORT_REPLY_TOKENS
    return plan.price.cost(Usage(tokens, _SHORT_REPLY_TOKENS))


def _worst(plans: Mapping[Tier, TierPlan], tier: Tier, size: int, replies_shown: int) -> int:
    plan, longest_reply = plans[tier], max(each.max_tokens for each in plans.values())
    assert plan.price is not None
    # One more reply's worth is the brief that a retry carries.
    return plan.price.worst_case(size + (replies_shown + 1) * longest_reply, plan.max_tokens)


def _plans(config: Config) -> dict[Tier, TierPlan]:
    """With no provider configured, Anthropic's default models stand in."""
    plans = {}
    for tier in Tier:
        settings = tier_settings(config, tier, TierSettings())
        provider = settings.provider or "anthropic"
        try:
            base_url = settings.base_url or DEFAULT_BASE_URLS[provider]
            plans[tier] = plan_for(tier, settings, provider, base_url)
        except InputError:  # No model is chosen yet, which only a run needs.
            return {}
    return plans
