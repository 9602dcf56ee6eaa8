"""One job as its own events show it, with no need to fold the rest of the campaign."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...domain.dispatch import events as e
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Status
from ...domain.ledger.events import Event

STATUS_AFTER: dict[type, Status] = {
    e.JobEnqueued: Status.PENDING,
    e.JobUnparked: Status.PENDING,
    e.JobSubmitted: Status.AWAITING_REVIEW,
    e.JobCommitted: Status.COMMITTED,
    e.JobSuperseded: Status.SUPERSEDED,
    e.JobParked: Status.NEEDS_HUMAN,
    e.JobWithdrawn: Status.WITHDRAWN,
}
_ENDS_A_TURN = (e.JobReleased, e.JobEscalated, e.JobRetried, e.RunEnded, e.RunDeclaredDead)


@dataclass(frozen=True)
class Trail:
    job: Job
    """Only what a story needs is filled in: its place, inputs, status, result and verdict."""
    events: Sequence[Event]


def follow(enqueued: e.JobEnqueued, later: Sequence[Event], replaced: Job | None) -> Trail:
    """`later` is the rest of its stream, with the end of any run that orphaned one of its calls."""
    job = Job(
        *(enqueued.job, enqueued.job, enqueued.ref, enqueued.kind, enqueued.tier),
        *(enqueued.seq, enqueued.depends_on or ()),
        unmet=0,
        rank=enqueued.job,
    )
    if replaced:
        job.root, job.ref, job.generation = replaced.root, replaced.ref, replaced.generation + 1
        if enqueued.content is None:
            job.payload = replaced.payload
        if enqueued.depends_on is None:
            job.depends_on = replaced.depends_on
    for event in later:
        job.status = _status_after(event, job.status)
        _note_content(job, event)
    return Trail(job, [enqueued, *later])


def _status_after(event: Event, status: Status) -> Status:
    if status is Status.PENDING and isinstance(event, e.JobClaimed):
        return Status.RUNNING
    if status is Status.RUNNING and isinstance(event, _ENDS_A_TURN):
        return Status.PENDING
    return STATUS_AFTER.get(type(event), status)


def _note_content(job: Job, event: Event) -> None:
    if isinstance(event, e.CallReserved):
        job.rests_on = event.inputs.dependencies
    elif isinstance(event, e.JobSubmitted | e.JobCommitted) and event.content:
        job.result, job.verdict = event.seq, None
    elif isinstance(event, e.JobReviewed):
        job.verdict = event.seq
    elif isinstance(event, e.JobUnparked):
        job.result = job.verdict = None
    elif isinstance(event, e.JobSuperseded):
        job.replacement = event.replacement
