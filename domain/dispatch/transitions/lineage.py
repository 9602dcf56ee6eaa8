"""Transitions that begin, replace, park or withdraw a job.

An update supersedes a job only after all that depends on it, and no job is enqueued while one of
its dependencies stands superseded. So no result outlives its inputs, and no circle can form.
"""

from ...ledger.violations import IllegalEvent
from ..campaign import Campaign
from ..events import JobEnqueued, JobParked, JobRowSet, JobSuperseded, JobUnparked, JobWithdrawn
from ..job import DEAD_ENDS, UNFINISHED, Job, Step
from ..terms import Cause, Setback, Status
from .guards import job_of, out_of_turn, require_content


def enqueue(campaign: Campaign, event: JobEnqueued) -> None:
    kind = campaign.kinds.get(event.kind)
    if kind is None or event.tier is not kind.tier:
        raise IllegalEvent("transition", "the job's kind or starting tier was not recorded")
    if event.job < campaign.next_job_id:
        raise IllegalEvent("transition", "job ids must rise")
    job = _first(campaign, event) if event.replaces is None else _replacement(campaign, event)
    if job.depends_on:
        job.unmet = sum(up.status is not Status.COMMITTED for up in campaign.dependencies(job))
    campaign.add(job)


def _first(campaign: Campaign, event: JobEnqueued) -> Job:
    require_content(event)
    roots = event.depends_on or ()
    if roots:
        _require_lineages(campaign, roots)
    if event.job in campaign.handovers:
        raise IllegalEvent("transition", "the id was promised to a replacement")
    if campaign.root_by_key.get(event.key):
        raise IllegalEvent("transition", "the idempotency key is already in use")
    if event.key:
        campaign.root_by_key.add(event.key, event.ref, event.job)
    if event.ref:
        campaign.root_by_ref[event.ref] = event.job
    kind = campaign.kinds[event.kind].kind  # One shared string, however many jobs there are.
    return Job(event.job, event.job, event.ref, kind, event.tier, event.seq, roots, 0, event.job)


def _require_lineages(campaign: Campaign, roots: tuple[int, ...]) -> None:
    if len(set(roots)) < len(roots) or any(
        root not in campaign.jobs or campaign.jobs[root].root != root for root in roots
    ):
        raise IllegalEvent("dependency", "a dependency is repeated, or is no earlier lineage")
    if any(campaign.newest(root).status is Status.SUPERSEDED for root in roots):
        raise IllegalEvent("dependency", "a dependency is superseded and not yet replaced")


def _replacement(campaign: Campaign, event: JobEnqueued) -> Job:
    handover = campaign.handovers.get(event.job)
    if handover is None or handover.job != event.replaces:
        raise IllegalEvent("transition", "the job that it replaces was not superseded by it")
    old = campaign.jobs[handover.job]
    updated = handover.cause is Cause.UPDATE
    new_inputs = event.kind != old.kind or event.depends_on is not None or event.content
    if event.key or event.ref not in (None, old.ref) or (new_inputs and not updated):
        raise IllegalEvent("transition", "a replacement keeps its lineage's names and inputs")
    roots = old.depends_on if event.depends_on is None else event.depends_on
    if roots:
        _require_lineages(campaign, roots)
    del campaign.handovers[event.job]
    return Job(
        event.job,
        old.root,
        old.ref,
        campaign.kinds[event.kind].kind,
        event.tier,
        event.seq if event.content else old.payload,
        roots,
        unmet=0,
        rank=event.job if updated else old.rank,
        row=old.row,
        generation=old.generation + 1,
        reworks=old.reworks + 1 if handover.cause is Cause.REWORK else 0,
        revised=handover.cause is Cause.REVISION,
        brief=handover.seq if handover.content else None,
    )


def set_row(campaign: Campaign, event: JobRowSet) -> None:
    job = job_of(campaign, event)
    if job.status is Status.SUPERSEDED:
        raise out_of_turn(job, event)
    require_content(event)
    job.row = event.seq
    campaign.changed.add(job.id)


def supersede(campaign: Campaign, event: JobSuperseded) -> None:
    job = job_of(campaign, event)
    if event.replacement < campaign.next_job_id or event.replacement in campaign.handovers:
        raise IllegalEvent("transition", "the replacement's id is taken")
    if event.cause is Cause.UPDATE:
        if job.status is Status.SUPERSEDED:
            raise out_of_turn(job, event)
        if any(other.status is not Status.SUPERSEDED for other in campaign.dependents(job)):
            raise IllegalEvent("dependency", "an update left a job that rests on this one")
    elif event.cause is not Cause.REWORK:
        if job.status not in DEAD_ENDS:
            raise out_of_turn(job, event)
    elif job.step is not Step.NOT_ACCEPTED:
        raise out_of_turn(job, event)
    elif job.reworks >= campaign.policy.max_reworks:
        raise IllegalEvent("attempts", "the lineage had no rework left")
    campaign.handovers[event.replacement] = event
    job.replacement, job.result_commitment = event.replacement, None
    campaign.move(job, Status.SUPERSEDED)


def park(campaign: Campaign, event: JobParked) -> None:
    job = job_of(campaign, event)
    if job.status not in UNFINISHED:
        raise out_of_turn(job, event)
    job.reason, job.explanation = event.reason, event.seq if event.content else None
    campaign.move(job, Status.NEEDS_HUMAN)


def unpark(campaign: Campaign, event: JobUnparked) -> None:
    job = job_of(campaign, event)
    if job.status is not Status.NEEDS_HUMAN or job.reason is not Setback.DEPENDENCY_FAILED:
        raise out_of_turn(job, event)
    # Whatever it had drafted rested on a result that has since been replaced.
    job.reason = job.explanation = job.result = job.result_commitment = job.review_brief = None
    job.attempts = job.review_attempts = 0
    job.revised = False
    campaign.move(job, Status.PENDING)


def withdraw(campaign: Campaign, event: JobWithdrawn) -> None:
    job = job_of(campaign, event)
    if job.status in (Status.SUPERSEDED, Status.WITHDRAWN):
        raise out_of_turn(job, event)
    job.reason, job.explanation = None, event.seq if event.content else None
    campaign.move(job, Status.WITHDRAWN)
