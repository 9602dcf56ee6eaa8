"""Each rule of the fold, by an event that breaks that rule and no other."""

import pytest

from ralph.domain.dispatch import events as e
from ralph.domain.dispatch.terms import Cause, Outcome, Setback, Tier
from ralph.domain.ledger.violations import IllegalEvent
from support import dispatch_events as d
from support.dispatch_events import budget, call, finish, policy, reserve
from support.folds import DIGEST, bare, but, fold

OTHER = "d" * 64
IMPORT = e.CampaignImported(source_version=2, source_events=0, calls=1, input_chars=1)
ROW = e.JobRowSet(job=1, content=DIGEST)
UNPARK = e.JobUnparked(job=1)
STRANDED = but(d.PARK, reason=Setback.DEPENDENCY_FAILED)
DEPENDENT = but(d.SECOND, depends_on=(1,))
REVISION_BEHIND = [
    *d.PENDING,
    DEPENDENT,
    but(d.PARK, job=2),
    but(d.UPDATE, job=2, cause=Cause.REVISION),
    but(d.REPLACE, replaces=2),
]


def second_answered(state):
    ((seq, open_call),) = state.campaign.calls.items()
    fields = {"call": seq, "tier": open_call.tier, "outcome": Outcome.SUCCEEDED, "latency_ms": 0}
    return e.CallFinished(job=2, content=DIGEST, **fields)


def second_reserved(state):
    return reserve(job=2, inputs=state.campaign.next_inputs(state.campaign.jobs[2]))(state)


DEPENDENT_ANSWERED = [
    *d.ANSWERED,
    d.COMMIT,
    DEPENDENT,
    but(d.CLAIM, job=2),
    second_reserved,
    second_answered,
]

ILLEGAL = {
    "a kind with no prompt": ([], bare(d.PLAIN)),
    "a kind that starts at the critic's tier": ([], but(d.PLAIN, tier=Tier.T3)),
    "a critic with no prompt": ([], bare(d.CRITIC)),
    "an import after a job": (d.PENDING, IMPORT),
    "an import after spending": ([IMPORT], IMPORT),
    "a run with no policy": ([budget(), d.CRITIC], d.START),
    "a run with no budget": ([policy(), d.CRITIC], d.START),
    "a run with no critic": ([policy(), budget()], d.START),
    "a run that starts again, with fresh caps": (d.RUNNING, d.START),
    "the end of a run that is over": ([*d.RUNNING, d.DEATH], d.DEATH),
    "a claim on no job": (d.RUNNING, d.CLAIM),
    "a second claim": (d.CLAIMED, d.CLAIM),
    "a claim at another tier": (d.PENDING, but(d.CLAIM, tier=Tier.T2)),
    "a claim by a dead run": ([*d.PENDING, d.DEATH], d.CLAIM),
    "a claim past the attempts": ([*d.REJECTED, d.RETRY, policy(max_attempts=1)], d.CLAIM),
    "two reservations on one claim": (d.CALLING, reserve()),
    "a reservation by a dead run": ([*d.CLAIMED, d.DEATH], reserve()),
    "a reservation at another tier": (d.CLAIMED, reserve(tier=Tier.T3)),
    "a reservation of other inputs": (d.CLAIMED, reserve(inputs=e.Inputs(prompt=0, payload=0))),
    "a reservation past the budget": ([*d.CLAIMED, budget(max_calls=0)], reserve()),
    "an outcome of no call": (d.CALLING, finish(call=0)),
    "an outcome for another job": (d.CALLING, finish(job=2)),
    "an outcome from another tier": (d.CALLING, finish(tier=Tier.T3)),
    "an outcome with no reply": (d.CALLING, finish(content=None)),
    "a release after an answer": (d.ANSWERED, d.RELEASE),
    "an escalation before any reply": (d.PENDING, d.ESCALATE),
    "an escalation from the critic": (d.JUDGED, d.ESCALATE),
    "an escalation with no brief": (d.ANSWERED, bare(d.ESCALATE)),
    "a retry of a verdict that was valid": (d.JUDGED, d.RETRY),
    "a retry with no brief": (d.REJECTED, bare(d.RETRY)),
    "a submission of a rejected reply": (d.REJECTED, d.SUBMIT),
    "a submission with no result": (d.DRAFTED, bare(d.SUBMIT)),
    "a submission before its dependency": (REVISION_BEHIND, but(d.SUBMIT, job=5)),
    "a verdict with no call": ([*d.DRAFTED, d.SUBMIT], d.PASS),
    "a second verdict on one call": (d.REFUSED, d.PASS),
    "a worker's reply as the verdict": (d.DRAFTED, d.PASS),
    "a verdict on another result": (d.JUDGED, but(d.PASS, result=OTHER)),
    "a verdict with no text": (d.JUDGED, bare(d.PASS)),
    "a gated commit with no review": (d.DRAFTED, d.COMMIT),
    "a commit against the verdict": (d.REFUSED, d.COMMIT_REVIEWED),
    "a commit of another result": (d.ACCEPTED, but(d.COMMIT_REVIEWED, result=OTHER)),
    "a reviewed commit with a result of its own": (
        d.ACCEPTED,
        but(d.COMMIT_REVIEWED, content=OTHER),
    ),
    "a commit after its dependency is withdrawn": (
        [*DEPENDENT_ANSWERED, d.WITHDRAW],
        but(d.COMMIT, job=2),
    ),
    "a commit of a rejected reply": (d.REJECTED, d.COMMIT),
    "an ungated commit that claims a review": (d.ANSWERED, but(d.COMMIT, result=DIGEST)),
    "a commit with no result": (d.ANSWERED, bare(d.COMMIT)),
    "a commit with no confidence": (d.ANSWERED, but(d.COMMIT, confidence=None)),
    "a commit below the floor": (d.ANSWERED, but(d.COMMIT, confidence="0.69")),
    "a job of no kind": (d.RUNNING, but(d.ENQUEUE, kind="other")),
    "a job at another tier than its kind's": (d.RUNNING, but(d.ENQUEUE, tier=Tier.T2)),
    "a job with a used id": (d.PENDING, but(d.SECOND, job=1)),
    "a job with no payload": (d.RUNNING, bare(d.ENQUEUE)),
    "a job with a promised id": (d.RETRIED, but(d.SECOND, job=5)),
    "a job with a used key": (d.PENDING, but(d.SECOND, key="a")),
    "a dependency named twice": (d.PENDING, but(d.SECOND, depends_on=(1, 1))),
    "a dependency on no job": (d.PENDING, but(d.SECOND, depends_on=(2,))),
    "a dependency on a superseded job": (d.RETRIED, DEPENDENT),
    "a replacement of a job that stands": (d.PENDING, d.REPLACE),
    "a replacement of another job": (d.RETRIED, but(d.REPLACE, replaces=2)),
    "a replacement with a key": (d.RETRIED, but(d.REPLACE, key="b")),
    "a replacement with another ref": (d.RETRIED, but(d.REPLACE, ref="b")),
    "a retry with another payload": (d.RETRIED, but(d.REPLACE, content=OTHER)),
    "a retry of another kind": (d.RETRIED, but(d.REPLACE, kind="gated")),
    "a retry with other dependencies": (d.RETRIED, but(d.REPLACE, depends_on=())),
    "an update that depends on itself": ([*d.PENDING, d.UPDATE], but(d.REPLACE, depends_on=(1,))),
    "a row for a superseded job": (d.RETRIED, ROW),
    "a row with no cells": (d.PENDING, bare(ROW)),
    "superseding with a used id": (d.PENDING, but(d.UPDATE, replacement=1)),
    "superseding with a promised id": ([*d.RETRIED, d.SECOND], but(d.UPDATE, job=2)),
    "superseding twice": (d.RETRIED, but(d.UPDATE, replacement=6)),
    "an update that leaves a dependent": ([*d.PENDING, DEPENDENT], d.UPDATE),
    "a retry of a job that is not parked": (d.REFUSED, but(d.UPDATE, cause=Cause.RETRY)),
    "a rework of an accepted result": (d.ACCEPTED, d.REWORK),
    "a rework past the cap": ([*d.REFUSED, policy(max_reworks=0)], d.REWORK),
    "parking a committed job": ([*d.ANSWERED, d.COMMIT], d.PARK),
    "unparking a job that no dependency parked": ([*d.PENDING, d.PARK], UNPARK),
    "unparking a superseded job": ([*d.PENDING, STRANDED, d.UPDATE], UNPARK),
    "withdrawing twice": ([*d.PENDING, d.WITHDRAW], d.WITHDRAW),
}


@pytest.mark.parametrize("case", ILLEGAL)
def test_the_fold_refuses_an_illegal_event_and_changes_nothing(case):
    history, event = ILLEGAL[case]
    state = fold(*history)
    before = repr(vars(state.campaign))
    with pytest.raises(IllegalEvent):
        fold(event, state=state)
    assert repr(vars(state.campaign)) == before


@pytest.mark.parametrize(
    ("history", "counts"),
    [
        ([*d.ANSWERED, d.COMMIT], {"committed": 1}),
        ([*d.ACCEPTED, d.COMMIT_REVIEWED], {"committed": 1}),
        ([*d.ANSWERED, d.ESCALATE, *call(Tier.T2), d.COMMIT], {"committed": 1}),
        ([*DEPENDENT_ANSWERED, but(d.COMMIT, job=2)], {"committed": 2}),
        ([*d.PENDING, *call(outcome=Outcome.FAILED), d.RELEASE, ROW], {"pending": 1}),
        ([IMPORT, *d.PENDING, STRANDED, UNPARK], {"pending": 1}),
        ([*d.REFUSED, d.REWORK, but(d.REPLACE, kind="gated")], {"superseded": 1, "pending": 1}),
        ([*d.REVISED, but(d.SUBMIT, job=5)], {"superseded": 1, "awaiting_review": 1}),
    ],
)
def test_the_same_events_in_their_place_are_legal(history, counts):
    assert fold(*history).campaign.status_counts() == counts


def test_a_dependency_is_named_by_the_first_job_of_its_lineage():
    with pytest.raises(IllegalEvent, match="no earlier lineage"):
        fold(*d.RETRIED, d.REPLACE, but(d.SECOND, job=6, depends_on=(5,)))
