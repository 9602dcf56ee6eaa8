"""The checks of an audit that need no folded state, split between this process and a helper."""

from collections.abc import Iterator, Sequence

from ...adapters.second_core import SecondCore
from ...domain.ledger.violations import Violation
from .content_audit import Claim, ContentAuditor, ContentFindings, Stretch
from .history import History
from .storage_audit import check_file

HELPER = f"{__package__}.content_helper"


class SharedChecks:
    """With no helper, it does everything itself."""

    def __init__(self, history: History, helper: SecondCore | None) -> None:
        self._history, self._helper, self._chain = history, helper, history.state.chain
        self._auditor = ContentAuditor(history.snapshot)
        self.findings = self._auditor.findings
        self._checked_until: int | None = None

    def check_until(self, end: int, claims: Sequence[Claim]) -> None:
        """From where the last call ended."""
        stretch = Stretch.of(self._chain.commitments, self._checked_until, end, claims)
        self._checked_until = stretch.end
        if self._helper and self._helper.has_room():
            self._helper.send(stretch)
        else:
            self._auditor.check(stretch)

    def finish(self) -> Iterator[Violation]:
        self._auditor.check(Stretch.of(self._chain.commitments, self._checked_until, None))
        if self._helper:
            for stretch in self._helper.take_back():
                self._auditor.check(stretch)
            failed = Violation("content", None, "the audit's second process did not finish")
            self.findings.add(self._helper.result() or ContentFindings([failed]))
        yield from self.findings.conclude(self._history)
        if not self._helper:
            yield from check_file(self._history.snapshot)
