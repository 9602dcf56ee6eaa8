"""The operator's levers: start a ledger, set the campaign's budget, stop and resume."""

from pathlib import Path

from ...domain.dispatch.budget import CAMPAIGN_DEFAULTS, Account, Limits, Spend
from ...domain.dispatch.events import BudgetSet, StopCleared, StopRequested
from ...domain.errors import InputError
from ...domain.money import Dollars, to_dollars
from ...projections.status import CampaignBudget, campaign_budget
from ...projections.summary import summarise
from ..config import RunSettings, from_options
from ..ledger.handle import Ledger
from ..ledger.inspection import public_key
from .rules import record_rules


def init(ledger: Ledger, origin: str | None = None) -> None:
    """Create the ledger and its key. On one that exists, this only records changed settings."""
    if origin and ledger.store.exists() and (actual := public_key(ledger).origin) != origin:
        raise InputError(f"{ledger.store} already exists, with the origin {actual}")
    with ledger.transaction(create=True, origin=origin) as transaction:
        record_rules(transaction, ledger.config)


def set_budget(
    ledger: Ledger,
    *,
    max_calls: int | None = None,
    max_input_chars: int | None = None,
    max_usd: Dollars | None = None,
) -> CampaignBudget:
    """Raise or lower the campaign's caps. What has been used is never reset."""
    given = from_options(
        RunSettings, max_calls=max_calls, max_input_chars=max_input_chars, max_usd=max_usd
    )
    asked = Limits(
        max_calls=given.max_calls, max_input_chars=given.max_input_chars, max_nanousd=given.max_usd
    )
    with ledger.transaction() as transaction:
        campaign = transaction.campaign
        used = campaign.account
        if cap := Account(asked).obstacle(Spend(used.calls, used.input_chars, used.nanousd)):
            raise InputError(
                f"that {cap} cap is below what is already reserved: {used.calls:,} calls, "
                f"{used.input_chars:,} characters and ${to_dollars(used.nanousd)}"
            )
        chosen = asked.over(campaign.budget.chosen) if campaign.budget else asked
        limits = chosen.with_defaults(CAMPAIGN_DEFAULTS)
        transaction.append(BudgetSet(limits=limits, chosen=chosen))
        return campaign_budget(summarise(transaction.state))


def stop(ledger: Ledger) -> Path | str:
    """Ask any run to claim nothing new. It signals first, so it works even if recording fails."""
    ledger.store.signal_stop()
    with ledger.transaction() as transaction:
        transaction.append(StopRequested())
    return ledger.store.stop_signal


def resume(ledger: Ledger) -> Path | str:
    """Withdraw the stop request. This starts no work."""
    with ledger.transaction() as transaction:
        if transaction.campaign.stop_requested or ledger.store.stop_is_signalled():
            transaction.append(StopCleared())
    ledger.store.clear_stop()
    return ledger.store.stop_signal
