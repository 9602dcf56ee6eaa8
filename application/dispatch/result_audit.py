"""Check again that each result and verdict is valid, and is what its events and its reply say."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ...domain.dispatch import replies
from ...domain.dispatch.calls import Rejected
from ...domain.dispatch.events import JobCommitted, JobReviewed, JobSubmitted
from ...domain.ledger.content import Read
from ...domain.ledger.violations import Violation
from ..ledger.content_audit import Claim
from .cases import Grounds, grounds_of, read_result

if TYPE_CHECKING:
    from ...projections.state import LedgerState

# What signed content of the wrong shape, which only a dishonest writer stores, can raise.
_MALFORMED = (Rejected, ValueError, TypeError, LookupError, AttributeError)


class ValidResult(Struct):
    seq: int
    job: int
    reply: int
    """For a person's revision, which no model wrote, the result itself."""
    confidence: float
    grounds: Grounds

    def reads(self) -> Iterable[int]:
        return self.seq, self.reply, *self.grounds.contents()

    def check(self, read: Read) -> Violation | None:
        stored, written = read(self.seq).body, read(self.reply).body
        try:
            result = read_result(read, self.grounds, written.decode())
            if result.body == stored and result.confidence == self.confidence:
                return None
            problem = "the result is not the one in the reply, or has another confidence"
        except _MALFORMED as error:
            problem = f"the result is not valid: {error}"
        return Violation("result", self.seq, problem, self.job)


class ValidVerdict(Struct):
    seq: int
    job: int
    reply: int
    recorded: tuple[str, float, int, int]

    def reads(self) -> Iterable[int]:
        return self.seq, self.reply

    def check(self, read: Read) -> Violation | None:
        stored, written = read(self.seq).body, read(self.reply).body
        try:
            review = replies.read_verdict(written.decode())
            said = review.verdict
            issues = len(said.CRITICAL_ISSUES), len(said.MINOR_ISSUES)
            if review.body == stored and (said.VERDICT, said.RISK_SCORE, *issues) == self.recorded:
                return None
            problem = "the verdict is not the one in the critic's reply"
        except _MALFORMED as error:
            problem = f"the verdict is not valid: {error}"
        return Violation("verdict", self.seq, problem, self.job)


def _result_claim(state: LedgerState, event: JobSubmitted | JobCommitted) -> Claim | None:
    if event.content is None:
        return None  # A reviewed job's commit: its result was checked when it was submitted.
    job = state.campaign.jobs[event.job]
    reply = event.seq if job.revised or job.reply is None else job.reply
    confidence = float(event.confidence or "nan")
    return ValidResult(event.seq, job.id, reply, confidence, grounds_of(state.campaign, job))


def _verdict_claim(state: LedgerState, event: JobReviewed) -> Claim:
    job = state.campaign.jobs[event.job]
    assert job.reply is not None
    recorded = event.verdict, float(event.risk), event.critical_issues, event.minor_issues
    return ValidVerdict(event.seq, job.id, job.reply, recorded)


CLAIMS: dict[type, Callable[[LedgerState, Any], Claim | None]] = {
    JobSubmitted: _result_claim,
    JobCommitted: _result_claim,
    JobReviewed: _verdict_claim,
}
