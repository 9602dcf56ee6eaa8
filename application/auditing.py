"""The audit: every byte, signature, rule and derived row, from one read-only snapshot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from ..adapters import second_core
from ..adapters.second_core import SecondCore
from ..adapters.store.snapshot import Snapshot
from ..domain.dispatch.terms import Status
from ..domain.errors import VerificationError
from ..domain.ledger.content import Commitments
from ..domain.ledger.encoding import is_canonical
from ..domain.ledger.trust import Assurance, Trust
from ..domain.ledger.violations import Refused, Violation
from .anchoring.settings import trust_with_anchors
from .dispatch.result_audit import CLAIMS
from .ledger import custody_audit, storage_audit
from .ledger.content_audit import Claim, ContentAuditor, ContentFindings, Stretch
from .ledger.custody_audit import Anchored
from .ledger.handle import Ledger
from .ledger.history import History
from .loop.content_audit import CONTENT_CHECKS as LOOP_CHECKS

# One lost event can make every later one wrong. Past this many, they are only counted.
MAX_VIOLATIONS_LISTED = 10_000
_STRETCH_EVENTS = 1_000
_EVENTS_WORTH_A_SECOND_CORE = 30_000
_HELPER = f"{__package__}.ledger.content_helper"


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
            with SecondCore(_HELPER, str(snapshot.path)) as helper:
                findings, history = _examine(snapshot, trust, helper)
            if findings.clean:
                return findings, history
    # The helper's view may be a moment later than this one, so only this one may raise an alarm.
    return _examine(snapshot, trust, None)


def _examine(snapshot: Snapshot, trust: Trust, helper: SecondCore | None) -> tuple[Audit, History]:
    findings = Audit()
    history = History(snapshot, trust, findings.report)
    auditor = ContentAuditor(snapshot, history.state.chain.commitments)
    for check in (
        storage_audit.check_schema,
        partial(_check_events, helper.offer if helper else auditor.check, auditor.findings),
        custody_audit.check_redactions,
        _check_redacted_jobs,
        partial(custody_audit.check_anchors, findings.anchors),
        storage_audit.check_tree,
        storage_audit.check_projections,
        storage_audit.check_file,
        partial(_finish_content, auditor, helper),
    ):
        try:
            with snapshot.errors_named():
                for violation in check(history):
                    findings.report(violation)
        except Refused as unreadable:
            findings.report(unreadable.violation)
    findings.unchecked_results = auditor.findings.unchecked_claims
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


def _check_events(
    pass_on: Callable[[Stretch], None], content: ContentFindings, history: History
) -> Iterator[Violation]:
    state, chain = history.state, history.state.chain
    start, claims = None, list[Claim]()
    for count, (row, event) in enumerate(history.replay(), 1):
        if not is_canonical(row[4]):
            yield Violation("event_format", row[0], "its bytes are not canonical JSON under 64 KiB")
        if (claim_of := CLAIMS.get(type(event))) and (claim := claim_of(state, event)):
            claims.append(claim)
        elif check := LOOP_CHECKS.get(type(event)):
            content.note(check, history, event)
        if count % _STRETCH_EVENTS == 0:
            pass_on(Stretch(start, chain.next_seq, chain.commitments.since(start), claims))
            start, claims = chain.next_seq, []
    pass_on(Stretch(start, chain.next_seq, chain.commitments.since(start), claims))


def _finish_content(
    auditor: ContentAuditor, helper: SecondCore | None, history: History
) -> Iterator[Violation]:
    auditor.check(Stretch(history.state.chain.next_seq, None, Commitments(), ()))
    if helper:
        for stretch in helper.take_back():
            auditor.check(stretch)
        failed = Violation("content", None, "the audit's second process did not finish")
        auditor.findings.add(helper.result() or ContentFindings([failed]))
    return auditor.findings.conclude(history)


def _check_redacted_jobs(history: History) -> Iterator[Violation]:
    """Or a redaction could hide what a result rests on, and leave the result standing."""
    campaign = history.state.campaign
    for job_id in history.state.custody.redacted_jobs:
        job = campaign.jobs.get(job_id)
        if job is None or campaign.newest(job.root).status is not Status.WITHDRAWN:
            yield Violation("redaction", None, "a redacted job's lineage is not withdrawn", job_id)
