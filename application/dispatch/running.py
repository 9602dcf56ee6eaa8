"""Run the queue: take a lease, recover from a crash, drain, and record how it ended."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

from ...adapters.call_pool import CallPool
from ...adapters.signals import on_interrupt
from ...adapters.store.store import Lease
from ...domain.dispatch import endings
from ...domain.dispatch.budget import RUN_DEFAULTS, Account, Limits
from ...domain.dispatch.calls import ModelClient
from ...domain.dispatch.endings import Stop
from ...domain.dispatch.events import RunDeclaredDead, RunEnded, RunStarted
from ...domain.dispatch.job import UNFINISHED
from ...domain.dispatch.terms import Ending, Status, Tier
from ...domain.errors import InputError
from ...domain.money import Dollars, to_dollars
from ...domain.wording import count_of
from ...projections.status import CampaignBudget, campaign_budget
from ...projections.summary import summarise
from ..anchoring.delivery import Anchoring
from ..config import RunSettings, TierSettings, from_options
from ..custody.restoring import require_fresh_budget
from ..ledger.handle import Ledger
from ..ledger.transaction import Transaction
from .dispatcher import Dispatcher, Progress, Timing
from .rules import adopt_rules
from .tiers import Lane, all_tier_settings, how_to_price, http_lanes, own_lanes, tiers_named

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
    tiers: Collection[str] = (),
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
    With `tiers`, such as `["T3"]`, it serves only those, and needs no settings for the rest.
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
        for tier in tiers_named(tiers)
    }
    served = all_tier_settings(ledger.config, flags)
    common = next(iter(flags.values()))
    lanes = http_lanes(served, common, ledger) if client is None else own_lanes(served, client)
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
    anchoring, deadline = Anchoring(ledger), pool.now() + timing.max_wall_seconds
    with ledger.store.lease() as lease, ledger.writer() as writer:

        def begin(limits: Limits, timing: Timing, *, first: bool) -> Dispatcher:
            run = os.urandom(16).hex()
            lease.hold(run, lanes.keys())
            with writer.transaction(ledger.actor) as transaction:
                if first:
                    require_fresh_budget(transaction.state)
                    adopt_rules(transaction, ledger)
                _start(transaction, run, lease, lanes, limits, timing)
            used = transaction.campaign.runs[run]
            return Dispatcher(run, used, writer, lanes, timing, pool, lease, anchoring, on_progress)

        dispatcher, earlier = begin(chosen, timing, first=True), list[Account]()
        with (
            anchoring.during(writer, f"run:{dispatcher.run}"),
            on_interrupt(lambda: dispatcher.interrupt()),
        ):
            while (stop := _drain(ledger, dispatcher)) is endings.DECLARED_DEAD:
                dead = dispatcher
                earlier.append(dead.used)
                rest = replace(timing, max_wall_seconds=max(deadline - pool.now(), 0))
                dispatcher = begin(_left_of(dead.used), rest, first=False)
                dispatcher.interrupts += dead.interrupts  # A Ctrl-C may have come meanwhile.
                ledger.warn(f"going on as run {dispatcher.run}, within what is left of the limits")
            summary = dispatcher.conclude(partial(_end, dispatcher, stop, earlier))
            writer.publish()
    if dispatcher.fault:
        raise dispatcher.fault
    return summary


def _drain(ledger: Ledger, dispatcher: Dispatcher) -> Stop:
    stop = dispatcher.drain()
    if dispatcher.refused_calls is not None:
        ledger.warn(
            f"run {dispatcher.run} was declared dead when its lease ran out, and its jobs were "
            f"taken over; {count_of(dispatcher.refused_calls, 'late outcome')} refused"
        )
    return stop


def _left_of(used: Account) -> Limits:
    def left(cap: int | None, spent: int) -> int | None:
        return None if cap is None else max(cap - spent, 0)

    return Limits(
        max_calls=left(used.limits.max_calls, used.calls),
        max_input_chars=left(used.limits.max_input_chars, used.input_chars),
        max_nanousd=left(used.limits.max_nanousd, used.nanousd),
    )


def _start(
    transaction: Transaction,
    run: str,
    lease: Lease,
    lanes: Mapping[Tier, Lane],
    chosen: Limits,
    timing: Timing,
) -> None:
    campaign = transaction.campaign
    plans = tuple(lane.plan for lane in lanes.values())
    dollar_capped = not (chosen.max_nanousd is campaign.account.limits.max_nanousd is None)
    if dollar_capped and (unpriced := [plan for plan in plans if plan.price is None]):
        needs = "a dollar cap needs the price of"
        raise InputError(*(f"{needs} {plan.model}; {how_to_price(plan)}" for plan in unpriced))
    transaction.append(*(RunDeclaredDead(run=dead) for dead in lease.dead_among(campaign.runs)))
    limits = chosen if dollar_capped else chosen.over(RUN_DEFAULTS)
    wall_ms = int(timing.max_wall_seconds * 1000)
    transaction.append(RunStarted(run=run, limits=limits, max_wall_ms=wall_ms, tiers=plans))


def _end(
    dispatcher: Dispatcher, stop: Stop, earlier: list[Account], transaction: Transaction
) -> RunSummary:
    """`earlier` is what this command used as runs that were declared dead."""
    campaign, run, used = transaction.campaign, dispatcher.run, [*earlier, dispatcher.used]
    if run in campaign.runs:  # Or it was declared dead, or this write's first try was committed.
        transaction.append(RunEnded(run=run, ending=stop.ending).holding(stop.reason.encode()))
    counts = campaign.status_counts()
    return RunSummary(
        run_id=run,
        ending=stop.ending,
        stop_reason=stop.reason,
        work_left=any(status in counts for status in (*UNFINISHED, Status.NEEDS_HUMAN)),
        calls_used=sum(each.calls for each in used),
        input_chars=sum(each.input_chars for each in used),
        usd_spent=to_dollars(sum(each.spent_nanousd for each in used)),
        usd_held=to_dollars(sum(each.held_nanousd for each in used)),
        unpriced_calls=sum(each.unpriced_calls for each in used),
        status_counts=counts,
        campaign_budget=campaign_budget(summarise(transaction.state)),
    )
