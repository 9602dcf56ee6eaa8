"""Record the thresholds, prompts, schemas and budget before anything is judged by them.

A setting that the configuration leaves out keeps the value that the ledger has. So a command run
from a folder with no `ralph.toml` cannot quietly loosen a campaign's gate.
"""

from functools import lru_cache
from string import Template
from typing import NamedTuple

from ... import prompts
from ...domain.dispatch.budget import CAMPAIGN_DEFAULTS, Limits
from ...domain.dispatch.contracts import RESULT_CONTRACTS, Contract, Verdict, wire_schema
from ...domain.dispatch.events import BudgetSet, CriticDefined, KindDefined, PolicySet
from ...domain.dispatch.policy import Policy, to_score
from ...domain.dispatch.terms import Tier
from ...domain.errors import InputError
from ...domain.ledger.events import RetentionSet
from ..config import Config
from ..custody.erasure import record_retention
from ..ledger.handle import Ledger
from ..ledger.transaction import Transaction
from . import own_kinds
from .cases import Instructions
from .kind_settings import KindSettings


class Traits(NamedTuple):
    """What holds for a kind until `ralph.toml` says otherwise."""

    tier: Tier = Tier.T1
    gated: bool = True
    reads_dependencies: bool = True


BUILT_IN_KINDS = {
    "note": Traits(),
    "scout": Traits(reads_dependencies=False),
    "dossier_section": Traits(gated=False, reads_dependencies=False),
    "dossier_assemble": Traits(Tier.T2),
}
_RULES: dict[type, str] = {
    PolicySet: "the policy",
    BudgetSet: "the budget",
    CriticDefined: "the critic's prompt",
    RetentionSet: "retain_days",
}


def adopt_rules(transaction: Transaction, ledger: Ledger) -> None:
    """Hosts whose files differ would take turns to change the rules, so there only `init` may."""
    campaign, start = transaction.campaign, len(transaction.events)
    kinds, has_retention = set(campaign.kinds), transaction.state.custody.retain_days
    record_rules(transaction, ledger.config)
    changed = [
        f"the kind {event.kind}" if isinstance(event, KindDefined) else _RULES[type(event)]
        for event in transaction.events[start:]
        if not (isinstance(event, KindDefined) and event.kind not in kinds)
        and not (isinstance(event, RetentionSet) and not has_retention)
    ]
    if changed and campaign.jobs and ledger.store.is_shared:
        raise InputError(
            f"this host's ralph.toml, or its version of Ralph, would change {', '.join(changed)} "
            f"for every host of {ledger.store}; bring it into line, or record the change on "
            "purpose with `ralph init`"
        )


def record_rules(transaction: Transaction, config: Config) -> None:
    record_retention(transaction, config)
    campaign = transaction.campaign
    policy = configured_policy(campaign.policy, config)
    if policy != campaign.policy or not campaign.policy_recorded:
        transaction.append(PolicySet(policy=policy))
    if campaign.budget is None:
        transaction.append(BudgetSet(limits=CAMPAIGN_DEFAULTS, chosen=Limits()))
    for name in dict.fromkeys([*BUILT_IN_KINDS, *campaign.kinds, *config.kinds]):
        _record_kind(transaction, name, config.kinds.get(name) or KindSettings())
    critic = critic_instructions(policy).to_bytes()
    if campaign.critic is None or transaction.content(campaign.critic.seq).body != critic:
        transaction.append(CriticDefined().holding(critic))


def configured_policy(recorded: Policy, config: Config) -> Policy:
    chosen = {
        name: to_score(value) if isinstance(value, float) else value
        for name, value in config.policy
        if value is not None
    }
    return recorded.but(**chosen)


def critic_instructions(policy: Policy) -> Instructions:
    return _instructions("critic", Verdict, policy)


def _record_kind(transaction: Transaction, name: str, settings: KindSettings) -> None:
    policy, recorded = transaction.campaign.policy, transaction.campaign.kinds.get(name)
    before = Instructions.read(transaction.content, recorded.seq) if recorded else None
    if name in BUILT_IN_KINDS:
        _check_built_in(name, settings)
        told = _instructions(name, RESULT_CONTRACTS[name], policy)
    else:
        told = own_kinds.instructions(name, settings, before.definition if before else None, policy)
    standing = recorded or BUILT_IN_KINDS.get(name, Traits())
    tier = Tier[settings.tier.upper()] if settings.tier else standing.tier
    gated = standing.gated if settings.gated is None else settings.gated
    if told != before or (tier, gated) != (standing.tier, standing.gated):
        defined = KindDefined(
            kind=name, tier=tier, gated=gated, reads_dependencies=standing.reads_dependencies
        )
        transaction.append(defined.holding(told.to_bytes()))


def _check_built_in(name: str, settings: KindSettings) -> None:
    if settings.gated is False and BUILT_IN_KINDS[name].gated:
        raise InputError(f"ralph.toml: kinds.{name}.gated cannot be false; it is always reviewed")
    if settings.prompt or settings.schema_file:
        raise InputError(f"ralph.toml: kinds.{name} is built in; give your own kind another name")


@lru_cache(maxsize=32)
def _instructions(name: str, contract: type[Contract], policy: Policy) -> Instructions:
    prompt = Template(prompts.read(f"{name}.md")).substitute(policy.as_dict())
    return Instructions(prompt, wire_schema(contract))
