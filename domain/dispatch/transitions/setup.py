"""Transitions of the campaign's settings."""

from ...ledger.violations import IllegalEvent
from ..budget import Spend
from ..campaign import Campaign
from ..events import (
    BudgetSet,
    CampaignImported,
    CriticDefined,
    KindDefined,
    PolicySet,
    StopCleared,
    StopRequested,
)
from ..terms import Tier
from .guards import require_content


def set_policy(campaign: Campaign, event: PolicySet) -> None:
    campaign.policy, campaign.policy_recorded = event.policy, True


def define_kind(campaign: Campaign, event: KindDefined) -> None:
    require_content(event)
    if event.tier is Tier.T3:
        raise IllegalEvent("transition", "no worker may start at the critic's tier")
    campaign.kinds[event.kind] = event


def define_critic(campaign: Campaign, event: CriticDefined) -> None:
    require_content(event)
    campaign.critic = event


def set_budget(campaign: Campaign, event: BudgetSet) -> None:
    campaign.budget, campaign.account.limits = event, event.limits


def set_stop(campaign: Campaign, event: StopRequested | StopCleared) -> None:
    campaign.stop_requested = isinstance(event, StopRequested)


def carry_over_spend(campaign: Campaign, event: CampaignImported) -> None:
    if campaign.jobs or campaign.account.calls:
        raise IllegalEvent("transition", "an import must come before any job or call")
    campaign.account.reserve(Spend(event.calls, event.input_chars, None))
