"""What a person may do with a job. None of it bypasses the gate."""

from ..errors import InputError
from ..ledger.events import Decided
from . import routing
from .campaign import Campaign
from .events import JobSubmitted, JobUnparked, JobWithdrawn
from .job import DEAD_ENDS, Job
from .policy import to_score
from .replies import Result
from .terms import Cause, Setback, Status


def retry(campaign: Campaign, job: Job, note: str | None) -> list[Decided]:
    """A new generation with fresh caps. The worker reads the note."""
    _require_parked(job, "retried")
    if blocker := campaign.blocker(job):
        raise InputError(
            f"{label(job)} waits behind {label(blocker)}, which is {blocker.status}; "
            "retry that one, and this one follows"
        )
    return routing.replace(campaign, job, Cause.RETRY, {"operator_note": note} if note else {})


def check_revisable(campaign: Campaign, job: Job) -> None:
    _require_parked(job, "revised")
    if job.unmet:
        blocker = next(up for up in campaign.dependencies(job) if up.status is not Status.COMMITTED)
        raise InputError(f"{label(job)} cannot be revised until {label(blocker)} has committed")


def revise(campaign: Campaign, job: Job, result: Result, note: str | None) -> list[Decided]:
    """A person's corrected result, which goes to the critic like any other."""
    submitted = JobSubmitted(job=campaign.next_job_id, confidence=to_score(result.confidence))
    brief = {"operator_note": note} if note else {}
    return [*routing.replace(campaign, job, Cause.REVISION, brief), submitted.holding(result.body)]


def withdraw(campaign: Campaign, job: Job, note: str | None) -> list[Decided]:
    if job.status in (Status.SUPERSEDED, Status.WITHDRAWN):
        raise InputError(f"{label(job)} is already {job.status}")
    withdrawn = JobWithdrawn(job=job.id).holding(note.encode() if note else None)
    return [withdrawn, *routing.strand(campaign, job)]


def release_dependents(campaign: Campaign, revived: Job) -> list[JobUnparked]:
    """Unpark the work behind a lineage with a new generation, unless more holds it back."""
    released: dict[int, JobUnparked] = {}
    # Dependencies have lower ranks, so each job is judged after all that it waits for.
    for job in sorted(campaign.downstream(revived), key=lambda job: job.rank):
        parked = job.status is Status.NEEDS_HUMAN and job.reason is Setback.DEPENDENCY_FAILED
        if parked and all(
            up.status not in DEAD_ENDS or up.id in released for up in campaign.dependencies(job)
        ):
            released[job.id] = JobUnparked(job=job.id)
    return list(released.values())


def label(job: Job) -> str:
    return f'job {job.id} ("{job.ref}")' if job.ref else f"job {job.id}"


def _require_parked(job: Job, action: str) -> None:
    if job.status is Status.SUPERSEDED:
        raise InputError(f"{label(job)} was replaced by job {job.replacement}; name that one")
    if job.status not in DEAD_ENDS:
        raise InputError(
            f"{label(job)} is {job.status}; only a parked or withdrawn job can be {action}"
        )
