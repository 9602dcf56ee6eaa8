"""Transitions of runs and calls: no call without a reservation inside every budget."""

from msgspec.structs import astuple

from ...ledger.violations import IllegalEvent
from ..budget import Account, Spend
from ..campaign import Campaign, OpenCall
from ..events import (
    CallFinished,
    CallReserved,
    JobClaimed,
    JobEscalated,
    JobReleased,
    JobRetried,
    RunDeclaredDead,
    RunEnded,
    RunStarted,
)
from ..job import ANSWERED, AWAITING_REVIEW, CALLING, CLAIMED, PENDING, RUNNING, Job, Step
from ..terms import Outcome, Reason, Setback, Tier
from .guards import job_of, out_of_turn, require_content

_STEP_AFTER = {
    Outcome.SUCCEEDED: ANSWERED,
    Outcome.REJECTED_OUTPUT: Step.REPLY_REJECTED,
    Outcome.FAILED: Step.CALL_FAILED,
}


def start_run(campaign: Campaign, event: RunStarted) -> None:
    if not (campaign.policy_recorded and campaign.budget and campaign.critic):
        raise IllegalEvent("transition", "a run started before its rules were recorded")
    if event.version != 1:
        raise IllegalEvent("transition", "a run started twice")
    campaign.runs[event.run] = Account(event.limits)


def end_run(campaign: Campaign, event: RunEnded | RunDeclaredDead) -> None:
    if campaign.runs.pop(event.run, None) is None:
        raise IllegalEvent("transition", f"{event.type} names a run that is not going")
    for seq, call in list(campaign.calls.items()):
        if call.run == event.run:
            del campaign.calls[seq]
            campaign.orphaned.reserve(call.spend)
            job = campaign.jobs[call.job]
            if job.call == seq:
                job.charge_attempt()
                _wait_again(campaign, job, Setback.ORPHANED)


def claim(campaign: Campaign, event: JobClaimed) -> None:
    job = job_of(campaign, event)
    if not job.is_ready or event.tier is not job.next_tier:
        raise out_of_turn(job, event)
    if event.run not in campaign.runs:
        raise IllegalEvent("transition", "the claim names a run that is not going")
    if job.attempts_at_next_tier >= campaign.policy.max_attempts:
        raise IllegalEvent("attempts", "the job had no attempt left")
    job.step, job.run = CLAIMED, event.run
    if not job.in_review:
        campaign.restate(job, RUNNING)


def reserve(campaign: Campaign, event: CallReserved) -> None:
    job = job_of(campaign, event, CLAIMED)
    if job.run not in campaign.runs or event.tier is not job.next_tier:
        raise out_of_turn(job, event)
    if astuple(event.inputs) != campaign.inputs(job):
        raise IllegalEvent("inputs", "the call was not made from the job's own inputs")
    spend = Spend(1, event.input_chars, event.nanousd)
    if obstacle := campaign.obstacle(job.run, spend):
        raise IllegalEvent("budget", f"the reservation passes a {obstacle.cap} cap")
    campaign.account.reserve(spend)
    campaign.runs[job.run].reserve(spend)
    campaign.calls[event.seq] = OpenCall(job.id, job.run, event.tier, spend)
    job.step, job.call, job.rests_on = CALLING, event.seq, event.inputs.dependencies


def finish(campaign: Campaign, event: CallFinished) -> None:
    call = campaign.calls.get(event.call)
    if call is None or call.job != event.job or call.tier is not event.tier:
        raise IllegalEvent("reservation", "the outcome has no open reservation")
    require_content(event)
    del campaign.calls[event.call]
    if event.nanousd is not None:
        campaign.account.settle(call.spend.nanousd or 0, event.nanousd)
        campaign.runs[call.run].settle(call.spend.nanousd or 0, event.nanousd)
    job = campaign.jobs[call.job]
    # A person may have withdrawn the job meanwhile. The call is still paid for and recorded.
    if job.call == event.call:
        job.step, job.call, job.reply = _STEP_AFTER[event.outcome], None, event.seq
        if event.outcome != "failed":
            job.charge_attempt()


def release(campaign: Campaign, event: JobReleased) -> None:
    _wait_again(campaign, job_of(campaign, event, Step.CALL_FAILED), event.reason)


def escalate(campaign: Campaign, event: JobEscalated) -> None:
    job = job_of(campaign, event, ANSWERED, Step.REPLY_REJECTED)
    if job.next_tier is not Tier.T1:
        raise out_of_turn(job, event)
    require_content(event)
    job.brief = event.seq
    _wait_again(campaign, job, event.reason, Tier.T2)


def retry(campaign: Campaign, event: JobRetried) -> None:
    job = job_of(campaign, event, Step.REPLY_REJECTED)
    require_content(event)
    if job.in_review:
        job.review_brief = event.seq
    else:
        job.brief = event.seq
    _wait_again(campaign, job, event.reason)


def _wait_again(campaign: Campaign, job: Job, reason: Reason, tier: Tier | None = None) -> None:
    job.reason = reason
    campaign.move(job, AWAITING_REVIEW if job.in_review else PENDING, tier)
