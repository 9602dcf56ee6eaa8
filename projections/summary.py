"""The campaign's totals as one small document, from which `status` and `metrics` are made."""

from typing import TYPE_CHECKING

from ..domain.jsontext import JsonObject

if TYPE_CHECKING:
    from ..domain.dispatch.budget import Account
    from .state import LedgerState


def summarise(state: LedgerState) -> JsonObject:
    campaign = state.campaign
    out = [call.spend for call in campaign.calls.values()]
    return {
        "census": [[*cohort, count] for cohort, count in campaign.census().items()],
        "limits": campaign.account.limits.as_dict(),
        "limits_set_at": campaign.budget.at if campaign.budget else None,
        "account": _account(campaign.account),
        "orphaned": _account(campaign.orphaned),
        "open": {
            "runs": len(campaign.runs),
            "calls": len(out),
            "input_chars": sum(spend.input_chars for spend in out),
            "held_nanousd": sum(spend.nanousd or 0 for spend in out),
        },
        "stop_requested": campaign.stop_requested,
        "tiers": state.calls.tiers,
        "escalations": state.calls.escalations,
    }


def _account(account: Account) -> JsonObject:
    return {
        "calls": account.calls,
        "input_chars": account.input_chars,
        "spent_nanousd": account.spent_nanousd,
        "held_nanousd": account.held_nanousd,
        "unpriced_calls": account.unpriced_calls,
    }
