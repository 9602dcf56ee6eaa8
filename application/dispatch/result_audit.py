"""Check again that each result and verdict is valid, and is what its events and its reply say."""

from collections.abc import Callable
from typing import Any

from ...domain.dispatch import replies
from ...domain.dispatch.calls import Rejected
from ...domain.dispatch.events import JobCommitted, JobReviewed, JobSubmitted
from ...domain.ledger.violations import Violation
from ..ledger.history import History
from .cases import read_result

# What signed content of the wrong shape, which only a dishonest writer stores, can raise.
_MALFORMED = (Rejected, ValueError, TypeError, LookupError, AttributeError)


def _check_result(history: History, event: JobSubmitted | JobCommitted) -> Violation | None:
    if event.content is None:
        return None  # A reviewed job's commit: its result was checked when it was submitted.
    campaign = history.state.campaign
    job = campaign.jobs[event.job]
    stored = history.content(event.seq).body
    written = stored if job.revised or job.reply is None else history.content(job.reply).body
    try:
        result = read_result(history.content, campaign, job, written.decode())
        if result.body == stored and result.confidence == float(event.confidence or "nan"):
            return None
        problem = "the result is not the one in the reply, or has another confidence"
    except _MALFORMED as error:
        problem = f"the result is not valid: {error}"
    return Violation("result", event.seq, problem, job.id)


def _check_verdict(history: History, event: JobReviewed) -> Violation | None:
    job = history.state.campaign.jobs[event.job]
    assert job.reply is not None
    stored, written = history.content(event.seq).body, history.content(job.reply).body
    try:
        review = replies.read_verdict(written.decode())
        said = review.verdict
        if review.body == stored and (
            (said.VERDICT, said.RISK_SCORE, len(said.CRITICAL_ISSUES), len(said.MINOR_ISSUES))
            == (event.verdict, float(event.risk), event.critical_issues, event.minor_issues)
        ):
            return None
        problem = "the verdict is not the one in the critic's reply"
    except _MALFORMED as error:
        problem = f"the verdict is not valid: {error}"
    return Violation("verdict", event.seq, problem, job.id)


CONTENT_CHECKS: dict[type, Callable[[History, Any], Violation | None]] = {
    JobSubmitted: _check_result,
    JobCommitted: _check_result,
    JobReviewed: _check_verdict,
}
