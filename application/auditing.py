"""The audit: every byte, signature, rule and derived row, from one read-only snapshot."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from ..adapters import second_core
from ..adapters.second_core import SecondCore
from ..adapters.store.snapshot import Snapshot
from ..domain.dispatch.terms import Status
from ..domain.errors import VerificationError
from ..domain.ledger.trust import Assurance, Trust
from ..domain.ledger.violations import Refused, Violation
from .anchoring.settings import trust_with_anchors
from .dispatch.result_audit import CLAIMS
from .ledger import custody_audit, storage_audit
from .ledger.content_audit import STRETCH_EVENTS, Claim
from .ledger.custody_audit import Anchored, NotCompared
from .ledger.handle import Ledger
from .ledger.history import History
from .ledger.shared_audit import HELPER, SharedChecks
from .loop.content_audit import CONTENT_CHECKS as LOOP_CHECKS

# One lost event can make every later one wrong. Past this many, they are only counted.
MAX_VIOLATIONS_LISTED = 10_000
_EVENTS_WORTH_A_SECOND_CORE = 30_000


@dataclass
class Audit:
    clean: bool = False
    assurance: Assurance = Assurance.NONE
    origin: str | None = None
    events: int = 0
    chain_head: str | None = None
    anchors: list[Anchored] = field(default_factory=list)
    """The newest word of each anchor that is trusted."""
    events_past_anchor: int | None = None
    lost_events: int = 0
    """At least this many were signed, and then lost before a restore."""
    not_compared: list[NotCompared] = field(default_factory=list)
    """Outside checkpoints from among those events. Nothing shows whether they are genuine."""
    redacted: int = 0
    """Pieces of content that were erased, and so can no longer be checked."""
    unchecked_results: int = 0
    """Results and verdicts that are among those, or that were made from them."""
    violations: list[Violation] = field(default_factory=list)
    violations_not_listed: int = 0

    def report(self, violation: Violation) -> None:
        if len(self.violations) < MAX_VIOLATIONS_LISTED:
            self.violations.append(violation)
        else:
            self.violations_not_listed += 1


def audit(ledger: Ledger) -> Audit:
    """Damage never raises: it comes back as violations."""
    try:
        with audited(ledger) as (findings, _):
            return findings
    except Refused as unreadable:
        return Audit(violations=[unreadable.violation])


@contextmanager
def audited(ledger: Ledger) -> Iterator[tuple[Audit, History]]:
    """The audit, with the very snapshot and state that it judged."""
    trust = trust_with_anchors(ledger)
    with ledger.store.snapshot() as snapshot:
        yield examine(snapshot, trust)


def examine(snapshot: Snapshot, trust: Trust) -> tuple[Audit, History]:
    with suppress(Refused, OSError), snapshot.errors_named():
        if snapshot.size() >= _EVENTS_WORTH_A_SECOND_CORE and second_core.is_available():
            with SecondCore(HELPER, snapshot.address) as helper:
                findings, history = _examine(snapshot, trust, helper)
            if findings.clean:
                return findings, history
    # The helper's view may be a moment later than this one, so only this one may raise an alarm.
    return _examine(snapshot, trust, None)


def _examine(snapshot: Snapshot, trust: Trust, helper: SecondCore | None) -> tuple[Audit, History]:
    findings = Audit()
    history = History(snapshot, trust, findings.report)
    shared = SharedChecks(history, helper)
    checks: list[Callable[[History], Iterable[Violation]]] = [
        storage_audit.check_schema,
        partial(_replay, shared),
        custody_audit.check_redactions,
        _check_redacted_jobs,
        partial(custody_audit.check_anchors, findings.anchors),
        partial(custody_audit.check_lost_checkpoints, findings.not_compared),
        storage_audit.check_tree,
        storage_audit.check_projections,
        lambda _: shared.finish(),
    ]
    for check in checks:
        try:
            with snapshot.errors_named():
                for violation in check(history):
                    findings.report(violation)
        except Refused as unreadable:
            findings.report(unreadable.violation)
    findings.unchecked_results = shared.findings.unchecked_claims
    _sum_up(findings, history)
    return findings, history


def require_clean(findings: Audit, refusal: str) -> None:
    if not findings.clean:
        raise VerificationError(f"{refusal}: {findings.violations[0]}")


def _sum_up(findings: Audit, history: History) -> None:
    chain, custody = history.state.chain, history.state.custody
    findings.origin = history.key.name if history.key else None
    findings.events, findings.chain_head = chain.tree.size, chain.head
    findings.lost_events, findings.redacted = custody.lost_events, len(custody.erased)
    findings.clean = history.head is not None and not findings.violations
    if history.head and findings.anchors:
        newest = max(anchor.size for anchor in findings.anchors)
        findings.events_past_anchor = custody.events_between(newest, chain.tree.size)
        findings.assurance = Assurance.ANCHORED
    elif history.head:
        findings.assurance = Assurance.SIGNED


def _replay(shared: SharedChecks, history: History) -> Iterable[Violation]:
    """The replay reports the faults of the chain, the rules and the head by itself."""
    state, claims = history.state, list[Claim]()
    for row, event in history.replay():
        kind = type(event)
        if kind in CLAIMS and (claim := CLAIMS[kind](state, event)):
            claims.append(claim)
        elif kind in LOOP_CHECKS:
            shared.findings.note(LOOP_CHECKS[kind], history, event)
        if event.seq % STRETCH_EVENTS == 0:
            shared.check_until(row[0] + 1, claims)
            claims = []
            state.campaign.changed.clear()  # It is for a writer, and would hold every job's id.
    shared.check_until(state.chain.next_seq, claims)
    return ()


def _check_redacted_jobs(history: History) -> Iterator[Violation]:
    """Or a redaction could hide what a result rests on, and leave the result standing."""
    campaign = history.state.campaign
    for job_id in history.state.custody.redacted_jobs:
        job = campaign.jobs.get(job_id)
        if job is None or campaign.newest(job.root).status is not Status.WITHDRAWN:
            yield Violation("redaction", None, "a redacted job's lineage is not withdrawn", job_id)
