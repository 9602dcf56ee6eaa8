"""The only ways to `committed`.

An ungated job commits on a worker's valid, confident reply. A gated or revised one commits only
when a T3 call on that exact result has just returned a verdict that the policy accepts.
"""

from ...ledger.violations import IllegalEvent
from ..campaign import Campaign
from ..events import JobCommitted, JobReviewed, JobSubmitted
from ..job import ANSWERED, AWAITING_REVIEW, COMMITTED, PENDING, RUNNING, Job, Step
from .guards import job_of, out_of_turn, require_content


def submit(campaign: Campaign, event: JobSubmitted) -> None:
    job = job_of(campaign, event)
    from_worker = job.status is RUNNING and job.step is ANSWERED
    from_person = job.status is PENDING and job.revised
    if not (from_worker or from_person) or job.unmet:
        raise out_of_turn(job, event)
    require_content(event)
    if from_person:
        job.rests_on = campaign.results_read_by(job)
    job.result, job.result_commitment, job.reason = event.seq, event.content, None
    campaign.move(job, AWAITING_REVIEW)


def review(campaign: Campaign, event: JobReviewed) -> None:
    job = job_of(campaign, event, ANSWERED)
    if not job.in_review or event.result != job.result_commitment:
        raise IllegalEvent("gate", "the verdict is not the critic's on this job's result")
    require_content(event)
    accepted = campaign.policy.accepts(event.verdict, float(event.risk), event.critical_issues)
    job.step, job.verdict = Step.ACCEPTED if accepted else Step.NOT_ACCEPTED, event.seq


def commit(campaign: Campaign, event: JobCommitted) -> None:
    job = job_of(campaign, event)
    if job.unmet:
        raise IllegalEvent("dependency", "the job committed before one of its dependencies")
    if job.in_review or campaign.is_gated(job):
        if job.step is not Step.ACCEPTED or event.result != job.result_commitment or event.content:
            raise IllegalEvent("gate", "the job committed with no accepting verdict on its result")
    else:
        _require_confident_reply(campaign, job, event)
        job.result = event.seq
    job.reason = job.result_commitment = None
    campaign.move(job, COMMITTED)


def _require_confident_reply(campaign: Campaign, job: Job, event: JobCommitted) -> None:
    if job.step is not ANSWERED or event.result:
        raise out_of_turn(job, event)
    require_content(event)
    if event.confidence is None or not campaign.policy.is_confident(float(event.confidence)):
        raise IllegalEvent("gate", "the job committed below the confidence floor")
