"""Record how a call ended, then route its job."""

from dataclasses import dataclass

from msgspec import Struct

from ...domain import secrets
from ...domain.dispatch import replies, routing
from ...domain.dispatch.calls import CallFailed, Rejected, Reply
from ...domain.dispatch.events import CallFinished, TierPlan
from ...domain.dispatch.job import Job
from ...domain.dispatch.pricing import believable_usage
from ...domain.dispatch.replies import Result, Review
from ...domain.dispatch.terms import Outcome, Reason, Status, Tier
from ...domain.ledger.content import Content
from ...domain.ledger.events import Decided
from ..ledger.transaction import Transaction
from .cases import grounds_of, read_json, read_result
from .claiming import Ticket

MAX_ERROR_CHARS = 2_000

Judged = Result | Review | Rejected | CallFailed


class Returned(Struct, frozen=True):
    """A call that has come back. It is paid for, so it is held until it is recorded."""

    ticket: Ticket
    answer: Reply | CallFailed
    seconds: float
    endpoint_halted: bool


@dataclass(slots=True)
class CallReport:
    job_id: int
    ref: str | None
    kind: str
    tier: Tier
    outcome: Outcome
    reason: Reason | None
    detail: str
    seconds: float
    status: Status
    """The job's, afterwards."""
    overran: bool
    """Whether it cost more than was reserved for it."""


def record(transaction: Transaction, returned: Returned, plan: TierPlan) -> CallReport:
    ticket, answer = returned.ticket, returned.answer
    job = transaction.campaign.jobs[ticket.job]
    still_wanted = job.call == ticket.call
    judged: Judged
    if isinstance(answer, CallFailed):
        judged = CallFailed(answer.failure, safe_text(answer), unbilled=answer.unbilled)
        kept = str(judged).encode()
    else:
        kept, rejection = replies.screen(answer)
        judged = rejection or _judge(transaction, job, ticket, answer.text)
    if isinstance(judged, Rejected):
        judged = Rejected(judged.defect, safe_text(judged))
    finished = _finished(returned, judged, plan)
    transaction.append(finished.holding(kept))
    if still_wanted:
        transaction.append(*_route(transaction, job, judged, returned.endpoint_halted))
    detail = str(judged) if finished.reason else ""
    overran = (finished.nanousd or 0) > (ticket.spend.nanousd or 0)
    return CallReport(
        *(job.id, job.ref, job.kind, plan.tier, finished.outcome, finished.reason, detail),
        *(returned.seconds, job.status, overran),
    )


def safe_text(error: object) -> str:
    """Error text may quote anything that a server or a client said."""
    return secrets.mask(str(error))[:MAX_ERROR_CHARS].encode(errors="replace").decode()


def _judge(
    transaction: Transaction, job: Job, ticket: Ticket, text: str
) -> Result | Review | Rejected:
    def read(seq: int) -> Content:
        return ticket.payload if seq == job.payload else transaction.content(seq)

    try:
        if ticket.request.tier is Tier.T3:
            return replies.read_verdict(text)
        return read_result(read, grounds_of(transaction.campaign, job), text)
    except Rejected as rejection:
        return rejection


def _route(transaction: Transaction, job: Job, judged: Judged, halted: bool) -> list[Decided]:
    campaign = transaction.campaign
    if isinstance(judged, CallFailed):
        return routing.on_failure(campaign, job, judged, halted=halted)
    if isinstance(judged, Rejected):
        brief = {} if job.in_review else read_json(transaction.content, job.brief)
        return routing.on_rejection(campaign, job, judged, brief)
    brief = read_json(transaction.content, job.brief)
    if isinstance(judged, Review):
        return routing.on_review(campaign, job, judged, brief)
    return routing.on_result(campaign, job, judged, brief)


def _finished(returned: Returned, judged: Judged, plan: TierPlan) -> CallFinished:
    answer = returned.answer
    outcome: Outcome = Outcome.SUCCEEDED
    reason: Reason | None = None
    if isinstance(judged, CallFailed):
        outcome, reason = Outcome.FAILED, judged.failure
    elif isinstance(judged, Rejected):
        outcome, reason = Outcome.REJECTED_OUTPUT, judged.defect
    usage = believable_usage(answer)
    reply = answer if isinstance(answer, Reply) else None
    return CallFinished(
        job=returned.ticket.job,
        call=returned.ticket.call,
        tier=plan.tier,
        outcome=outcome,
        reason=reason,
        latency_ms=int(returned.seconds * 1000),
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        cache_read_tokens=(usage.cache_read_tokens or None) if usage else None,
        cache_write_tokens=(usage.cache_write_tokens or None) if usage else None,
        nanousd=plan.price.settled(answer) if plan.price else None,
        served_by=_label(reply.model) if reply else None,
        request_id=_label(reply.request_id) if reply else None,
    )


def _label(text: object) -> str | None:
    """A server's word is kept for good in an event, so only a short, plain one is."""
    plain = isinstance(text, str) and 0 < len(text) <= 200 and text.isprintable()
    return secrets.mask(str(text))[:200] if plain else None
