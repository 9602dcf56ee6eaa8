"""A sentence for each event about a job. One about a decision names the rule that fired."""

from ...domain.dispatch import events as e
from ...domain.dispatch.policy import Policy
from ...domain.dispatch.terms import Cause, Outcome, Reason, Setback, Tier
from ...domain.wording import count_of
from .sentence import Said, Scene, Sentences, Tone
from .wording import duration, listed, spelled, usd, who


def _enqueued(event: e.JobEnqueued, scene: Scene) -> Said:
    if event.replaces is not None:
        changed = ", with a new payload" if event.content else ""
        return Tone.PLAIN, f"Queued as job {event.job}, in place of job {event.replaces}{changed}."
    waits = listed([scene.name(root) for root in event.depends_on or ()])
    after = f", to follow {waits}" if waits else ""
    return Tone.PLAIN, f"Queued by {who(event.actor)} as job {event.job} ({event.kind}){after}."


def _row_set(_event: e.JobRowSet, _: Scene) -> Said:
    return Tone.ROUTINE, "Recorded its spreadsheet row, which no model is sent."


def _claimed(event: e.JobClaimed, _: Scene) -> Said:
    return Tone.ROUTINE, f"Run {event.run[:8]} took it up at {event.tier[:2]}."


def _reserved(event: e.CallReserved, _: Scene) -> Said:
    wanted = "a review" if event.tier is Tier.T3 else "a result"
    held = "" if event.nanousd is None else f", reserving {usd(event.nanousd)}"
    return Tone.PLAIN, f"Asked {event.model} ({event.tier[:2]}) for {wanted}{held}."


def _finished(event: e.CallFinished, _: Scene) -> Said:
    bill = duration(event.latency_ms) + (f", for {usd(event.nanousd)}" if event.nanousd else "")
    why = spelled(event.reason or "")
    if event.outcome is Outcome.FAILED:
        return Tone.SETBACK, f"The call failed after {bill}: {why}."
    if event.outcome is Outcome.REJECTED_OUTPUT:
        return Tone.SETBACK, f"The reply came in {bill}, and was rejected: {why}."
    return Tone.PLAIN, f"A valid reply came in {bill}."


def _released(_event: e.JobReleased, _: Scene) -> Said:
    return Tone.PLAIN, "Back in the queue with no attempt charged, since the endpoint was at fault."


def _escalated(event: e.JobEscalated, scene: Scene) -> Said:
    return Tone.SETBACK, f"Escalated from T1 to T2: {_because(event.reason, scene.policy)}."


def _retried(event: e.JobRetried, _: Scene) -> Said:
    return Tone.SETBACK, f"To be tried again, and told what was wrong: {spelled(event.reason)}."


def _submitted(event: e.JobSubmitted, _: Scene) -> Said:
    whose = f"{who(event.actor)}'s" if event.actor.startswith("operator:") else "The"
    return Tone.PLAIN, f"{whose} result went to the critic, with confidence {event.confidence}."


def _reviewed(event: e.JobReviewed, scene: Scene) -> Said:
    issues = f"{event.critical_issues or 'no'} critical and {event.minor_issues or 'no'} minor"
    accepted = scene.policy.accepts(event.verdict, float(event.risk), event.critical_issues)
    return (
        Tone.PLAIN if accepted else Tone.SETBACK,
        f"The critic said {event.verdict} at risk {event.risk}, with {issues} issues.",
    )


def _committed(event: e.JobCommitted, scene: Scene) -> Said:
    if event.confidence is None:
        return Tone.GOOD, f"Committed: {_gate(scene)}."
    return Tone.GOOD, (
        f"Committed, not reviewed: its kind is ungated, and confidence {event.confidence} meets "
        f"the floor of {scene.policy.confidence_floor}."
    )


def _superseded(event: e.JobSuperseded, scene: Scene) -> Said:
    person, new = who(event.actor), f"job {event.replacement}"
    return Tone.SETBACK, {
        Cause.REWORK: f"Sent back for rework as {new}: {_gate(scene)}.",
        Cause.RETRY: f"{person} had it tried afresh, as {new}.",
        Cause.REVISION: f"{person} supplied a corrected result, as {new}.",
        Cause.UPDATE: f"{person} replaced it with {new}, because what it rests on changed.",
    }.get(event.cause, f"{person} replaced it with {new}: {spelled(event.cause)}.")


def _parked(event: e.JobParked, scene: Scene) -> Said:
    return Tone.BAD, f"Parked for a person: {_because(event.reason, scene.policy)}."


def _unparked(_event: e.JobUnparked, _: Scene) -> Said:
    return Tone.PLAIN, "Back in the queue, since what it waited behind has a new generation."


def _withdrawn(event: e.JobWithdrawn, _: Scene) -> Said:
    return Tone.BAD, f"{who(event.actor)} withdrew it."


def _gate(scene: Scene) -> str:
    """How the verdict that came just before stands against the policy."""
    review, policy = scene.previous, scene.policy
    if not isinstance(review, e.JobReviewed):
        return "the critic's verdict decided it"
    if review.critical_issues or review.verdict == "FAIL":
        return f"the critic found {count_of(review.critical_issues, 'critical issue')}"
    limit = policy.pass_risk if review.verdict == "PASS" else policy.conditional_risk
    stands = "below" if policy.accepts(review.verdict, float(review.risk), 0) else "not below"
    return (
        f"the critic's {review.verdict} has no critical issue, and its risk of {review.risk} is "
        f"{stands} the limit of {limit}"
    )


def _because(reason: Reason, policy: Policy) -> str:
    reasons: dict[Reason, str] = {
        Setback.LOW_CONFIDENCE: f"its confidence was below the floor of {policy.confidence_floor}",
        Setback.REWORK_CAP: f"it reached the cap of {count_of(policy.max_reworks, 'rework')}",
        Setback.REVISION_REJECTED: "the critic did not accept the corrected result",
        Setback.DEPENDENCY_FAILED: "a job that it depends on did not commit",
        Setback.ORPHANED: "a run died during its last attempt",
        Setback.IMPORTED: "it was imported, and has not passed today's checks",
    }
    return reasons.get(reason, spelled(reason))


SENTENCES: Sentences = {
    e.JobEnqueued: _enqueued,
    e.JobRowSet: _row_set,
    e.JobClaimed: _claimed,
    e.CallReserved: _reserved,
    e.CallFinished: _finished,
    e.JobReleased: _released,
    e.JobEscalated: _escalated,
    e.JobRetried: _retried,
    e.JobSubmitted: _submitted,
    e.JobReviewed: _reviewed,
    e.JobCommitted: _committed,
    e.JobSuperseded: _superseded,
    e.JobParked: _parked,
    e.JobUnparked: _unparked,
    e.JobWithdrawn: _withdrawn,
}
