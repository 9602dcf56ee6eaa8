"""Measure the configured critic, with the production prompt, on work whose flaws are known."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from ... import prompts
from ...adapters import files
from ...adapters.call_pool import CallPool
from ...adapters.signals import on_interrupt
from ...domain.dispatch import calibration, observations
from ...domain.dispatch.budget import Account, Limits
from ...domain.dispatch.calibration import Provenance, Report
from ...domain.dispatch.calls import ModelClient
from ...domain.dispatch.corpus import Corpus, read_corpus
from ...domain.dispatch.endings import Stop
from ...domain.dispatch.events import TierPlan
from ...domain.dispatch.health import STRIKES_UNTIL_LASTING
from ...domain.dispatch.policy import Policy
from ...domain.dispatch.terms import Ending, Tier
from ...domain.errors import InputError, OptionError
from ...domain.money import Dollars, to_dollars
from ..config import RunSettings, TierSettings, from_options
from ..ledger.handle import Ledger, PathName
from ..ledger.rehearsal import rehearsal
from .critic_trial import Trial, TrialProgress
from .rules import configured_policy, critic_instructions
from .running import DEFAULT_TIMEOUT
from .tiers import Lane, how_to_price, http_lanes, own_lanes, tier_settings

MAX_FILE_BYTES = 64_000_000
DEFAULT_PATIENCE = 60.0
# So that a short trial can sit out a rate limit.
_SPARE_CALLS = 10


@dataclass(frozen=True, slots=True)
class Calibration(Report):
    provenance: Provenance
    prompt_is_current: bool
    """False for saved observations, if the prompt or its thresholds have changed since."""
    ending: Ending
    stop_reason: str
    calls_used: int
    usd_spent: str
    usd_held: str
    unpriced_calls: int


def calibrate(
    ledger: Ledger,
    client: ModelClient | None = None,
    *,
    corpus: PathName | None = None,
    out: PathName | None = None,
    limit: int | None = None,
    provider: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    model: str | None = None,
    concurrency: int | None = None,
    max_calls: int | None = None,
    max_usd: Dollars | None = None,
    timeout: float | None = None,
    patience: float | None = None,
    on_progress: Callable[[TrialProgress], None] | None = None,
    pool: CallPool | None = None,
) -> Calibration:
    """Put the corpus to `client`, or else to the configured T3, and score the answers.

    The ledger, which need not exist, gives the settings and thresholds, and is not written to.
    """
    given = from_options(
        RunSettings, max_calls=max_calls, max_usd=max_usd, timeout=timeout, patience=patience
    )
    flags = from_options(
        TierSettings,
        provider=provider,
        base_url=base_url,
        api_key_env=api_key_env,
        model=model,
        concurrency=concurrency,
    )
    if limit is not None and limit < 1:
        raise OptionError("limit should be at least 1")
    if out is not None:
        _check_new_file(Path(out))
    cases, policy = _load_corpus(corpus), _policy(ledger)
    chosen = calibration.in_asking_order(cases)[:limit]
    lane = _critic_lane(ledger, client, flags)
    account = Account(_limits(given, len(chosen), lane.plan))
    pool = pool or CallPool()
    patience = DEFAULT_PATIENCE if given.patience is None else given.patience
    timeout = given.timeout or ledger.config.run.timeout or DEFAULT_TIMEOUT
    trial = Trial(lane, account, pool, patience, on_progress)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    provenance = Provenance(cases.digest(), _prompt_digest(policy), lane.plan.model, now)
    try:
        with on_interrupt(trial.interrupt):
            stop = trial.ask(chosen, critic_instructions(policy), timeout)
    finally:
        pool.close(*([getattr(lane.client, "aclose")] if client is None else []))  # noqa: B009
        if out is not None and trial.observations:
            saved = observations.to_bytes(cases, provenance, trial.observations)
            files.write_atomically(Path(out), saved)
    report = calibration.score(cases, trial.observations, policy)
    return _calibration(report, provenance, policy, stop, account)


def score_observations(
    ledger: Ledger, saved: PathName, *, corpus: PathName | None = None
) -> Calibration:
    """Score saved answers again, under today's labels and thresholds. It makes no call."""
    cases, policy = _load_corpus(corpus), _policy(ledger)
    data = files.read_bounded(Path(saved), MAX_FILE_BYTES)
    provenance, seen = observations.read(data, os.fspath(saved), cases)
    stop = Stop(Ending.DRAINED, "scored from saved observations")
    report = calibration.score(cases, seen, policy)
    return _calibration(report, provenance, policy, stop, Account(Limits()))


def _load_corpus(file: PathName | None) -> Corpus:
    if file is None:
        return read_corpus(prompts.read("calibration.json"), "the bundled corpus")
    return read_corpus(files.read_bounded(Path(file), MAX_FILE_BYTES), os.fspath(file))


def _policy(ledger: Ledger) -> Policy:
    """The one that the next run would judge by."""
    with rehearsal(ledger) as transaction:
        return configured_policy(transaction.campaign.policy, ledger.config)


def _critic_lane(ledger: Ledger, client: ModelClient | None, flags: TierSettings) -> Lane:
    tiers = {Tier.T3: tier_settings(ledger.config, Tier.T3, flags)}
    lanes = http_lanes(tiers, flags, ledger) if client is None else own_lanes(tiers, client)
    return lanes[Tier.T3]


def _limits(given: RunSettings, cases: int, plan: TierPlan) -> Limits:
    if given.max_usd is not None and plan.price is None:
        raise InputError(f"a dollar cap needs the price of {plan.model}; {how_to_price(plan)}")
    asked = Limits(max_calls=given.max_calls, max_nanousd=given.max_usd)
    return asked.over(Limits(max_calls=STRIKES_UNTIL_LASTING * cases + _SPARE_CALLS))


def _check_new_file(out: Path) -> None:
    """Before any call, so that paid answers have somewhere to go and replace no others."""
    if os.path.lexists(out):
        raise InputError(f"{out} already exists; name a new file, or score it with --observations")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise InputError(f"{out}: its folder is missing or cannot be written; name another")


def _prompt_digest(policy: Policy) -> str:
    return sha256(critic_instructions(policy).prompt.encode()).hexdigest()


def _calibration(
    report: Report, provenance: Provenance, policy: Policy, stop: Stop, used: Account
) -> Calibration:
    return Calibration(
        **{field.name: getattr(report, field.name) for field in fields(report)},
        provenance=provenance,
        prompt_is_current=provenance.critic_prompt_sha256 == _prompt_digest(policy),
        ending=stop.ending,
        stop_reason=stop.reason,
        calls_used=used.calls,
        usd_spent=to_dollars(used.spent_nanousd),
        usd_held=to_dollars(used.held_nanousd),
        unpriced_calls=used.unpriced_calls,
    )
