"""Run the queue: take the lock, recover from a crash, drain, and record how it ended."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ...adapters.call_pool import CallPool
from ...adapters.signals import on_interrupt
from ...domain.dispatch.budget import RUN_DEFAULTS, Limits
from ...domain.dispatch.calls import ModelClient
from ...domain.dispatch.endings import Stop
from ...domain.dispatch.events import RunDeclaredDead, RunEnded, RunStarted
from ...domain.dispatch.job import UNFINISHED
from ...domain.dispatch.terms import Ending, Status, Tier
from ...domain.errors import InputError
from ...domain.money import Dollars, to_dollars
from ...projections.status import CampaignBudget, campaign_budget
from ...projections.summary import summarise
from ..anchoring.delivery import Anchoring
from ..config import RunSettings, TierSettings, from_options
from ..custody.restoring import require_fresh_budget
from ..ledger.handle import Ledger
from ..ledger.transaction import Transaction
from .dispatcher import Dispatcher, Progress, Timing
from .rules import record_rules
from .tiers import Lane, all_tier_settings, how_to_price, http_lanes, own_lanes

DEFAULT_WALL_SECONDS = 14_400.0
DEFAULT_TIMEOUT = 180.0
DEFAULT_PATIENCE = 600.0


@dataclass(frozen=True)
class RunSummary:
    run_id: str
    ending: Ending
    stop_reason: str
    work_left: bool
    """Whether any job is unfinished, or needs a person."""
    calls_used: int
    input_chars: int
    usd_spent: str
    usd_held: str
    unpriced_calls: int
    status_counts: dict[str, int]
    campaign_budget: CampaignBudget


def run(
    ledger: Ledger,
    client: ModelClient | None = None,
    *,
    provider: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    model: str | Mapping[Tier, str] | None = None,
    concurrency: int | None = None,
    max_calls: int | None = None,
    max_input_chars: int | None = None,
    max_usd: Dollars | None = None,
    max_wall_seconds: float | None = None,
    timeout: float | None = None,
    patience: float | None = None,
    follow: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    pool: CallPool | None = None,
) -> RunSummary:
    """Drain the queue through `client`, or else through the configured providers.

    An argument left as None comes from the environment, then `ralph.toml`, then the defaults. In
    the main thread, Ctrl-C and SIGTERM end the run in good order, with `ending` as `interrupted`.
    """
    ledger.store.require()
    settings = from_options(
        RunSettings,
        max_calls=max_calls,
        max_input_chars=max_input_chars,
        max_usd=max_usd,
        max_wall_seconds=max_wall_seconds,
        timeout=timeout,
        patience=patience,
    ).over(ledger.config.run)
    if isinstance(model, Mapping) and not model.keys() <= {*Tier}:
        raise InputError(f"the keys of model are tiers: {', '.join(Tier)}")
    flags = {
        tier: from_options(
            TierSettings,
            provider=provider,
            base_url=base_url,
            api_key_env=api_key_env,
            model=model.get(tier) if isinstance(model, Mapping) else model,
            concurrency=concurrency,
        )
        for tier in Tier
    }
    tiers = all_tier_settings(ledger.config, flags)
    lanes = (
        http_lanes(tiers, flags[Tier.T1], ledger) if client is None else own_lanes(tiers, client)
    )
    timing = Timing(
        settings.max_wall_seconds or DEFAULT_WALL_SECONDS,
        settings.timeout or DEFAULT_TIMEOUT,
        DEFAULT_PATIENCE if settings.patience is None else settings.patience,
        follow,
    )
    chosen = Limits(
        max_calls=settings.max_calls,
        max_input_chars=settings.max_input_chars,
        max_nanousd=settings.max_usd,
    )
    pool = pool or CallPool()
    try:
        return _run(ledger, lanes, chosen, timing, pool, on_progress)
    finally:
        ours = {lane.client for lane in lanes.values()} if client is None else set()
        pool.close(*(getattr(each, "aclose") for each in ours))  # noqa: B009


def _run(
    ledger: Ledger,
    lanes: Mapping[Tier, Lane],
    chosen: Limits,
    timing: Timing,
    pool: CallPool,
    on_progress: Callable[[Progress], None] | None,
) -> RunSummary:
    run_id = os.urandom(16).hex()
    store, actor, anchoring = ledger.store, f"run:{run_id}", Anchoring(ledger)
    with store.run_lock(), ledger.writer() as writer:
        with writer.transaction(ledger.actor) as transaction:
            require_fresh_budget(transaction.state)
            record_rules(transaction, ledger.config)
            _start(transaction, run_id, lanes, chosen, timing)
        dispatcher = Dispatcher(
            run_id, writer, lanes, timing, pool, store.stop_is_signalled, anchoring, on_progress
        )
        with anchoring.during(writer, actor), on_interrupt(dispatcher.interrupt):
            stop = dispatcher.drain()
            with writer.transaction(actor) as transaction:
                summary = _end(transaction, run_id, stop)
            writer.publish()
    if dispatcher.fault:
        raise dispatcher.fault
    return summary


def _start(
    transaction: Transaction, run: str, lanes: Mapping[Tier, Lane], chosen: Limits, timing: Timing
) -> None:
    campaign = transaction.campaign
    plans = tuple(lane.plan for lane in lanes.values())
    dollar_capped = not (chosen.max_nanousd is campaign.account.limits.max_nanousd is None)
    if dollar_capped and (unpriced := [plan for plan in plans if plan.price is None]):
        needs = "a dollar cap needs the price of"
        raise InputError(*(f"{needs} {plan.model}; {how_to_price(plan)}" for plan in unpriced))
    # The run lock is held, so any run that the ledger shows as going is dead.
    transaction.append(*(RunDeclaredDead(run=dead) for dead in campaign.runs))
    limits = chosen if dollar_capped else chosen.over(RUN_DEFAULTS)
    wall_ms = int(timing.max_wall_seconds * 1000)
    transaction.append(RunStarted(run=run, limits=limits, max_wall_ms=wall_ms, tiers=plans))


def _end(transaction: Transaction, run: str, stop: Stop) -> RunSummary:
    campaign = transaction.campaign
    used = campaign.runs[run]
    transaction.append(RunEnded(run=run, ending=stop.ending).holding(stop.reason.encode()))
    counts = campaign.status_counts()
    return RunSummary(
        run_id=run,
        ending=stop.ending,
        stop_reason=stop.reason,
        work_left=any(status in counts for status in (*UNFINISHED, Status.NEEDS_HUMAN)),
        calls_used=used.calls,
        input_chars=used.input_chars,
        usd_spent=to_dollars(used.spent_nanousd),
        usd_held=to_dollars(used.held_nanousd),
        unpriced_calls=used.unpriced_calls,
        status_counts=counts,
        campaign_budget=campaign_budget(summarise(transaction.state)),
    )
