"""The events of an honest campaign, for `fold`. Unless it says otherwise, each is about job 1."""

from ralph.domain.dispatch import events as e
from ralph.domain.dispatch.budget import Limits
from ralph.domain.dispatch.policy import Policy
from ralph.domain.dispatch.terms import Cause, Defect, Failure, Outcome, Setback, Tier

from .folds import DIGEST, but

RUN = "a" * 32


def policy(**thresholds):
    return e.PolicySet(policy=Policy(**thresholds))


def budget(**limits):
    return e.BudgetSet(limits=Limits(**limits), chosen=Limits())


def reserve(**changes):
    def event(state):
        job = state.campaign.jobs[1]
        call = {"model": "m", "max_tokens": 1, "input_chars": 1, "request": DIGEST}
        inputs = state.campaign.next_inputs(job)
        return but(e.CallReserved(job=1, tier=job.next_tier, inputs=inputs, **call), **changes)

    return event


def finish(outcome=Outcome.SUCCEEDED, **changes):
    def event(state):
        ((seq, call),) = state.campaign.calls.items()
        ended = e.CallFinished(job=1, call=seq, tier=call.tier, outcome=outcome, latency_ms=0)
        return but(ended, **{"content": DIGEST} | changes)

    return event


def call(tier=Tier.T1, outcome=Outcome.SUCCEEDED):
    return [but(CLAIM, tier=tier), reserve(), finish(outcome)]


PLAIN = e.KindDefined(
    kind="plain", tier=Tier.T1, gated=False, reads_dependencies=False, content=DIGEST
)
GATED = but(PLAIN, kind="gated", gated=True)
CRITIC = e.CriticDefined(content=DIGEST)
START = e.RunStarted(run=RUN, limits=Limits(), max_wall_ms=1, tiers=())
DEATH = e.RunDeclaredDead(run=RUN)
ENQUEUE = e.JobEnqueued(job=1, kind="plain", tier=Tier.T1, ref="a", key="a", content=DIGEST)
SECOND = but(ENQUEUE, job=2, ref="b", key="b")
CLAIM = e.JobClaimed(job=1, run=RUN, tier=Tier.T1)
RELEASE = e.JobReleased(job=1, reason=Failure.TIMEOUT)
ESCALATE = e.JobEscalated(job=1, reason=Setback.LOW_CONFIDENCE, content=DIGEST)
RETRY = e.JobRetried(job=1, reason=Defect.INVALID_JSON, content=DIGEST)
SUBMIT = e.JobSubmitted(job=1, confidence="0.9", content=DIGEST)
PASS = e.JobReviewed(
    job=1,
    result=DIGEST,
    verdict="PASS",
    risk="0.1",
    critical_issues=0,
    minor_issues=0,
    content=DIGEST,
)
COMMIT = e.JobCommitted(job=1, confidence="0.9", content=DIGEST)
COMMIT_REVIEWED = e.JobCommitted(job=1, result=DIGEST)
PARK = e.JobParked(job=1, reason=Setback.LOW_CONFIDENCE)
WITHDRAW = e.JobWithdrawn(job=1)
UPDATE = e.JobSuperseded(job=1, cause=Cause.UPDATE, replacement=5)
REWORK = but(UPDATE, cause=Cause.REWORK)
REPLACE = e.JobEnqueued(job=5, kind="plain", tier=Tier.T1, replaces=1)

RUNNING = [policy(), budget(), CRITIC, PLAIN, GATED, START]
PENDING = [*RUNNING, ENQUEUE]
CLAIMED = [*PENDING, CLAIM]
CALLING = [*CLAIMED, reserve()]
ANSWERED = [*PENDING, *call()]
REJECTED = [*PENDING, *call(outcome=Outcome.REJECTED_OUTPUT)]
DRAFTED = [*RUNNING, but(ENQUEUE, kind="gated"), *call()]
JUDGED = [*DRAFTED, SUBMIT, *call(Tier.T3)]
ACCEPTED = [*JUDGED, PASS]
REFUSED = [*JUDGED, but(PASS, verdict="FAIL", critical_issues=1)]
RETRIED = [*PENDING, PARK, but(UPDATE, cause=Cause.RETRY)]
REVISED = [*PENDING, PARK, but(UPDATE, cause=Cause.REVISION), REPLACE]
