"""`doctor`: what would stop or endanger a run, found with no paid call and no write."""

import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from shlex import quote

from ..domain.dispatch.budget import Spend
from ..domain.dispatch.campaign import Campaign
from ..domain.dispatch.terms import Status, Tier
from ..domain.errors import RalphError
from ..domain.ledger.note import VerifierKey
from ..projections.state import LedgerState
from .auditing import audited
from .config import TierSettings, from_options
from .dispatch.endpoint_checks import check_tiers
from .dispatch.rules import adopt_rules
from .dispatch.tiers import all_tier_settings
from .findings import Diagnosis, Finding, Level, failure
from .ledger.handle import Ledger
from .ledger.transaction import Transaction

_PROGRAMS = {
    "git": "`ralph loop` needs it; install it before you use that",
    "claude": "install Claude Code if you want it as the agent of `ralph loop`",
    "codex": "install Codex if you want it as the agent of `ralph loop`",
}


def doctor(
    ledger: Ledger,
    *,
    provider: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    model: str | None = None,
) -> Diagnosis:
    """It contacts only the endpoints that the arguments or `ralph.toml` name."""
    flags = from_options(
        TierSettings, provider=provider, base_url=base_url, api_key_env=api_key_env, model=model
    )
    examination = _Examination(ledger)
    with ExitStack() as kept_open:
        of_ledger = list(examination.check_ledger(kept_open))
        of_config = list(examination.check_config())
    return Diagnosis.of(
        [
            *of_config,
            *of_ledger,
            *examination.check_permissions(),
            *examination.check_endpoints(flags),
            *_check_programs(),
        ]
    )


def bad_config(error: RalphError) -> Finding:
    return failure("config", error, "correct the file, then run `ralph doctor` again")


class _Examination:
    """A check that fails leaves the others to go on with what is known."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._campaign = Campaign()
        self._key: VerifierKey | None = None
        self._rehearsal: Callable[[], Transaction] | None = None
        self._config_is_sound = False

    def check_ledger(self, kept_open: ExitStack) -> Iterator[Finding]:
        ledger = self._ledger
        try:
            exists = ledger.store.exists()
        except RalphError as error:
            yield failure("ledger", error, "check --db, and that its server is running")
            return
        if not exists and (lost := ledger.keyring.lost_from(str(ledger.store))):
            next_step = "move it back, or go on from a backup with `ralph restore`"
            yield Finding("ledger", Level.WARNING, f"{lost} is gone from {ledger.store}", next_step)
            return
        if not exists:
            self._rehearsal = lambda: Transaction(LedgerState(), None, ledger.actor)
            next_step = "`ralph init` or `ralph seed` creates it, and its key; else check --db"
            yield Finding("ledger", Level.INFO, f"{ledger.store} does not exist yet", next_step)
            return
        try:
            audit, history = kept_open.enter_context(audited(ledger))
            self._key = history.key
        except (RalphError, OSError) as error:
            yield failure("ledger", error, "check --db, or bring back a copy with `ralph restore`")
            return
        if audit.clean:
            self._campaign = history.state.campaign
            self._rehearsal = lambda: Transaction(history.state, history.snapshot, ledger.actor)
            yield Finding(
                "ledger", Level.OK, f"{ledger.store}: {audit.events:,} events audit clean"
            )
            yield from self._check_queue()
        else:
            detail = f"{ledger.store} does not verify: {next(iter(audit.violations), 'no head')}"
            yield failure("ledger", detail, "`ralph audit` lists every violation")
        if self._key:
            yield self._check_key(self._key)

    def check_config(self) -> Iterator[Finding]:
        ledger = self._ledger
        try:
            _ = ledger.config
            if self._rehearsal:
                adopt_rules(self._rehearsal(), ledger)
        except RalphError as error:
            yield bad_config(error)
            return
        self._config_is_sound = True
        if ledger.config_file:
            yield Finding("config", Level.OK, f"{ledger.config_file} is valid")
        else:
            yield Finding("config", Level.INFO, "no ralph.toml", "`ralph init` writes one")

    def check_permissions(self) -> Iterator[Finding]:
        ledger = self._ledger
        key_file = ledger.keyring.key_file(self._key) if self._key else None
        rules = (
            (key_file, 0o077, Level.FAILURE, "can get at the signing key in", "go="),
            (ledger.path, 0o077, Level.WARNING, "can get at the payloads and results in", "go="),
            (ledger.keyring.home, 0o022, Level.WARNING, "can change the trusted keys in", "go-w"),
            (ledger.config_file, 0o002, Level.WARNING, "can redirect your API key in", "o-w"),
        )
        modes = {path: mode for path, *_ in rules if path and (mode := _mode(path))}
        loose = [
            Finding("permissions", level, f"other users {risk} {path}", _chmod(change, path))
            for path, forbidden, level, risk, change in rules
            if path and modes.get(path, 0) & forbidden
        ]
        yield from loose
        if modes and not loose:
            yield Finding("permissions", Level.OK, "no file is more open than it should be")

    def check_endpoints(self, flags: TierSettings) -> Iterator[Finding]:
        if not self._config_is_sound:
            yield Finding("endpoints", Level.INFO, "not checked", "correct ralph.toml first")
            return
        config = self._ledger.config
        caps = (config.run.max_usd, self._campaign.account.limits.max_nanousd)
        tiers = all_tier_settings(config, dict.fromkeys(Tier, flags))
        yield from check_tiers(tiers, flags, self._ledger, dollar_capped=caps != (None, None))

    def _check_key(self, key: VerifierKey) -> Finding:
        try:
            self._ledger.keyring.signer(key)
        except (RalphError, OSError) as error:
            return failure("key", error, "put the key back, or set RALPH_HOME to where it is kept")
        return Finding("key", Level.OK, f"the private key of {key.name} is at hand")

    def _check_queue(self) -> Iterator[Finding]:
        store, campaign = self._ledger.store, self._campaign
        if store.stop_is_signalled():
            detail = "a stop is requested, so a run would do nothing"
            yield Finding("queue", Level.WARNING, detail, "`ralph resume` withdraws the request")
        if store.run_is_alive():
            step = "`ralph run` joins it" if store.is_shared else "wait for it, or `ralph stop`"
            yield Finding("queue", Level.INFO, "a run is going", step)
        elif campaign.runs:
            yield Finding("queue", Level.INFO, "the last run crashed", "`ralph run` recovers it")
        if cap := campaign.account.obstacle(Spend(1, 1, 1)):
            detail = f"the campaign's {cap} budget is used up"
            yield Finding("queue", Level.WARNING, detail, "raise it with `ralph budget`")
        if parked := campaign.status_counts().get(Status.NEEDS_HUMAN):
            detail = f"jobs that wait for a person: {parked:,}"
            yield Finding("queue", Level.INFO, detail, "`ralph jobs --status needs_human`")


def _check_programs() -> Iterator[Finding]:
    for name, next_step in _PROGRAMS.items():
        if found := shutil.which(name):
            yield Finding(name, Level.OK, found)
        else:
            yield Finding(name, Level.INFO, "not on PATH", next_step)


def _mode(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except OSError:
        return None


def _chmod(change: str, path: Path) -> str:
    return f"chmod {change} {quote(str(path))}"
