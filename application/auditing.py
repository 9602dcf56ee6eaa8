"""The audit: every byte, signature, rule and derived row, from one read-only snapshot."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..domain.ledger.encoding import is_canonical
from ..domain.ledger.trust import Assurance
from ..domain.ledger.violations import Refused, Violation
from .dispatch.result_audit import CONTENT_CHECKS
from .ledger import storage_audit
from .ledger.handle import Ledger
from .ledger.history import History

# One lost event can make every later one wrong. Past this many, they are only counted.
MAX_VIOLATIONS_LISTED = 10_000


@dataclass
class Audit:
    clean: bool = False
    assurance: Assurance = Assurance.NONE
    origin: str | None = None
    events: int = 0
    chain_head: str | None = None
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
    trust = ledger.trust()
    with ledger.store.snapshot() as snapshot:
        findings = Audit()
        history = History(snapshot, trust, findings.report)
        for check in (
            storage_audit.check_schema,
            _check_events,
            storage_audit.check_content,
            storage_audit.check_tree,
            storage_audit.check_projections,
            storage_audit.check_file,
        ):
            try:
                with snapshot.errors_named():
                    for violation in check(history):
                        findings.report(violation)
            except Refused as unreadable:
                findings.report(unreadable.violation)
        findings.origin = history.key.name if history.key else None
        findings.events = history.state.chain.tree.size
        findings.chain_head = history.state.chain.head
        findings.assurance = Assurance.SIGNED if history.head else Assurance.NONE
        findings.clean = history.head is not None and not findings.violations
        yield findings, history


def _check_events(history: History) -> Iterator[Violation]:
    for row, event in history.replay():
        if not is_canonical(row[4]):
            yield Violation("event_format", row[0], "its bytes are not canonical JSON under 64 KiB")
        if check := CONTENT_CHECKS.get(type(event)):
            try:
                if violation := check(history, event):
                    yield violation
            except Refused:
                continue  # The content itself is at fault, and `check_content` says so.
