"""Find, before anything is paid for, the jobs whose sources a model could not read whole."""

from collections.abc import Sequence

from ...domain.dispatch.events import TierPlan
from ...domain.dispatch.manifest import JobSpec
from ...domain.dispatch.terms import Tier
from ..config import Config, TierSettings
from ..ledger.transaction import Transaction
from .cases import Instructions
from .claiming import why_too_large
from .tiers import plan_for, tier_settings

# With no context size to go by, a job this large is worth a warning.
LARGE_PAYLOAD_BYTES = 100_000


def check_fit(
    transaction: Transaction, specs: Sequence[JobSpec], config: Config
) -> tuple[list[str], list[str]]:
    """Problems, where a tier's `context_tokens` is passed, and warnings, where it is not set."""
    plans = {tier: _plan(config, tier) for tier in Tier}
    readers = {kind: _readers(transaction, kind, plans) for kind in {spec.kind for spec in specs}}
    problems, unchecked = [], []
    for spec in specs:
        size = len(spec.payload)
        for plan, prompt_bytes in readers[spec.kind]:
            if plan.context_tokens and (why := why_too_large(size + prompt_bytes, plan)):
                problems.append(
                    f"{spec.place}: {why}; shorten or split its sources, or choose a model with "
                    f"more room (tiers.{plan.tier.name.lower()}.context_tokens)"
                )
                break
        if size > LARGE_PAYLOAD_BYTES and not all(p.context_tokens for p, _ in readers[spec.kind]):
            unchecked.append(spec)
    return problems, [
        f"{spec.place}: its {len(spec.payload):,} bytes may be more than a model can read; set "
        "context_tokens in ralph.toml to have that checked now, and not by a refused call"
        for spec in unchecked
    ]


def _readers(
    transaction: Transaction, kind: str, plans: dict[Tier, TierPlan]
) -> list[tuple[TierPlan, int]]:
    """Each tier that may be sent a job of this kind, and the size of the prompt that goes too."""
    defined, critic = transaction.campaign.kinds[kind], transaction.campaign.critic
    assert critic is not None
    prompts = {defined.tier: defined.seq, Tier.T2: defined.seq}
    if defined.gated:
        prompts[Tier.T3] = critic.seq
    return [
        (plans[tier], len(Instructions.read(transaction.content, seq).prompt.encode()))
        for tier, seq in prompts.items()
    ]


def _plan(config: Config, tier: Tier) -> TierPlan:
    unnamed = TierSettings(model=f"the {tier.name} model")
    return plan_for(tier, tier_settings(config, tier, TierSettings()).over(unnamed), "any", None)
