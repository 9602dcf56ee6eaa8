"""Record the thresholds, prompts, schemas and budget before anything is judged by them.

A setting that the configuration leaves out keeps the value that the ledger has. So a command run
from a folder with no `ralph.toml` cannot quietly loosen a campaign's gate.
"""

from string import Template
from typing import NamedTuple

from ... import prompts
from ...domain.dispatch.budget import CAMPAIGN_DEFAULTS, Limits
from ...domain.dispatch.contracts import RESULT_CONTRACTS, Contract, Verdict, wire_schema
from ...domain.dispatch.events import BudgetSet, CriticDefined, KindDefined, PolicySet
from ...domain.dispatch.policy import Policy, to_score
from ...domain.dispatch.terms import Tier
from ...domain.errors import InputError
from ..config import Config
from ..ledger.transaction import Transaction
from .cases import Instructions


class BuiltInKind(NamedTuple):
    tier: Tier
    always_gated: bool
    reads_dependencies: bool


BUILT_IN_KINDS = {
    "scout": BuiltInKind(Tier.T1, always_gated=True, reads_dependencies=False),
    "dossier_section": BuiltInKind(Tier.T1, always_gated=False, reads_dependencies=False),
    "dossier_assemble": BuiltInKind(Tier.T2, always_gated=True, reads_dependencies=True),
}


def record_rules(transaction: Transaction, config: Config) -> None:
    campaign = transaction.campaign
    policy = configured_policy(campaign.policy, config)
    if policy != campaign.policy or not campaign.policy_recorded:
        transaction.append(PolicySet(policy=policy))
    if campaign.budget is None:
        transaction.append(BudgetSet(limits=CAMPAIGN_DEFAULTS, chosen=Limits()))
    for name in config.kinds.keys() - BUILT_IN_KINDS.keys():
        raise InputError(f"ralph.toml: kinds.{name} is not one of: {', '.join(BUILT_IN_KINDS)}")
    for name in BUILT_IN_KINDS:
        _record_kind(transaction, name, config)
    critic = critic_instructions(policy).to_bytes()
    if campaign.critic is None or transaction.content(campaign.critic.seq).body != critic:
        transaction.append(CriticDefined().holding(critic))


def configured_policy(recorded: Policy, config: Config) -> Policy:
    chosen = {
        name: to_score(value) if isinstance(value, float) else value
        for name, value in config.policy
        if value is not None
    }
    return recorded.model_copy(update=chosen)


def critic_instructions(policy: Policy) -> Instructions:
    return _instructions("critic", Verdict, policy)


def _record_kind(transaction: Transaction, name: str, config: Config) -> None:
    campaign, kind = transaction.campaign, BUILT_IN_KINDS[name]
    recorded = campaign.kinds.get(name)
    gated = config.kinds[name].gated if name in config.kinds else None
    if gated is False and kind.always_gated:
        raise InputError(f"ralph.toml: kinds.{name}.gated cannot be false; it is always reviewed")
    if gated is None:
        gated = recorded.gated if recorded else kind.always_gated
    body = _instructions(name, RESULT_CONTRACTS[name], campaign.policy).to_bytes()
    if not recorded or recorded.gated != gated or transaction.content(recorded.seq).body != body:
        defined = KindDefined(
            kind=name, tier=kind.tier, gated=gated, reads_dependencies=kind.reads_dependencies
        )
        transaction.append(defined.holding(body))


def _instructions(name: str, contract: type[Contract], policy: Policy) -> Instructions:
    prompt = Template(prompts.read(f"{name}.md")).substitute(vars(policy))
    return Instructions(prompt, wire_schema(contract))
