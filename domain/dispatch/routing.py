"""Where a job goes after a call. Each decision is a pure function that returns events."""

from ..jsontext import JsonObject, canonical
from ..ledger.events import Decided
from .calls import CallFailed, Rejected
from .campaign import Campaign
from .events import (
    JobCommitted,
    JobEnqueued,
    JobEscalated,
    JobParked,
    JobReleased,
    JobRetried,
    JobReviewed,
    JobSubmitted,
    JobSuperseded,
)
from .health import Remedy, remedy_for
from .job import UNFINISHED, Job
from .policy import to_score
from .replies import Result, Review
from .terms import Cause, Reason, Setback, Tier


def on_result(campaign: Campaign, job: Job, result: Result, brief: JsonObject) -> list[Decided]:
    """`brief` is the one that the call was sent, which the next attempt must not lose."""
    confidence = to_score(result.confidence)
    if not campaign.policy.is_confident(result.confidence):
        doubt = f"confidence {confidence} is below the floor of {campaign.policy.confidence_floor}"
        if job.tier is Tier.T1 and _has_attempt_left(campaign, job):
            escalated = JobEscalated(job=job.id, reason=Setback.LOW_CONFIDENCE)
            told = {**brief, "low_confidence": f"an earlier attempt's {doubt}"}
            return [escalated.holding(canonical(told))]
        if not campaign.is_gated(job):
            return park(campaign, job, Setback.LOW_CONFIDENCE, doubt)
    if campaign.is_gated(job):
        return [JobSubmitted(job=job.id, confidence=confidence).holding(result.body)]
    return [JobCommitted(job=job.id, confidence=confidence).holding(result.body)]


def on_review(campaign: Campaign, job: Job, review: Review, brief: JsonObject) -> list[Decided]:
    """Commit a reviewed job, send it back, or hand it to a person. `brief` is the worker's."""
    assert job.result_commitment is not None
    verdict, policy = review.verdict, campaign.policy
    reviewed = JobReviewed(
        job=job.id,
        result=job.result_commitment,
        verdict=verdict.VERDICT,
        risk=to_score(verdict.RISK_SCORE),
        critical_issues=len(verdict.CRITICAL_ISSUES),
        minor_issues=len(verdict.MINOR_ISSUES),
    ).holding(review.body)
    if policy.accepts(verdict.VERDICT, verdict.RISK_SCORE, len(verdict.CRITICAL_ISSUES)):
        return [reviewed, JobCommitted(job=job.id, result=job.result_commitment)]
    if job.revised:
        why = "the critic did not accept the revised result"
        return [reviewed, *park(campaign, job, Setback.REVISION_REJECTED, why)]
    if job.reworks >= policy.max_reworks:
        why = f"the critic still did not accept it after {job.reworks} reworks"
        return [reviewed, *park(campaign, job, Setback.REWORK_CAP, why)]
    told = {key: brief[key] for key in brief.keys() & {"operator_note"}} | {
        "critical_issues": verdict.CRITICAL_ISSUES,
        "minor_issues": verdict.MINOR_ISSUES,
        "risk_score": verdict.RISK_SCORE,
    }
    return [reviewed, *replace(campaign, job, Cause.REWORK, told)]


def on_rejection(
    campaign: Campaign, job: Job, rejection: Rejected, brief: JsonObject
) -> list[Decided]:
    if not _has_attempt_left(campaign, job):
        return park(campaign, job, rejection.defect, str(rejection))
    again = JobEscalated if job.next_tier is Tier.T1 else JobRetried
    told = {**brief, "rejected_reply": str(rejection)}
    return [again(job=job.id, reason=rejection.defect).holding(canonical(told))]


def on_failure(campaign: Campaign, job: Job, failed: CallFailed, *, halted: bool) -> list[Decided]:
    """A job is never blamed for the endpoint, which refuses everything once it has `halted`."""
    if remedy_for(failed.failure) is Remedy.PARK and not halted:
        return park(campaign, job, failed.failure, str(failed))
    return [JobReleased(job=job.id, reason=failed.failure)]


def if_exhausted(campaign: Campaign, job: Job) -> list[Decided]:
    """Park a waiting job that a crash, or a lowered cap, has left with no attempt."""
    if _has_attempt_left(campaign, job):
        return []
    why = f"it has used all {campaign.policy.max_attempts} attempts"
    return park(campaign, job, job.reason or Setback.ORPHANED, why)


def park(campaign: Campaign, job: Job, reason: Reason, why: str) -> list[Decided]:
    return [JobParked(job=job.id, reason=reason).holding(why.encode()), *strand(campaign, job)]


def strand(campaign: Campaign, failed: Job) -> list[Decided]:
    """Park all the unfinished work behind a job that will not commit, however deep."""
    parked: dict[int, Decided] = {}
    blockers = [failed]
    while blockers:
        blocker = blockers.pop()
        for job in campaign.dependents(blocker):
            if job.status in UNFINISHED and job.id not in parked:
                parked[job.id] = parked_behind(job, blocker)
                blockers.append(job)
    return list(parked.values())


def parked_behind(job: Job, blocker: Job) -> Decided:
    why = f"it depends on {blocker.ref or f'job {blocker.id}'}, which did not commit"
    return JobParked(job=job.id, reason=Setback.DEPENDENCY_FAILED).holding(why.encode())


def replace(campaign: Campaign, job: Job, cause: Cause, brief: JsonObject) -> list[Decided]:
    new_id = campaign.next_job_id
    superseded = JobSuperseded(job=job.id, cause=cause, replacement=new_id)
    tier = campaign.kinds[job.kind].tier
    return [
        superseded.holding(canonical(brief) if brief else None),
        JobEnqueued(job=new_id, kind=job.kind, tier=tier, ref=job.ref, replaces=job.id),
    ]


def _has_attempt_left(campaign: Campaign, job: Job) -> bool:
    return job.attempts_at_next_tier < campaign.policy.max_attempts
