"""The events behind a committed job, and when they prove it. The rules, in the order checked:

1. They are its lineage's enqueues, then the worker's call, the result, the critic's call and the
   verdict as far as the job had them, then its commit.
2. Each enqueue replaces the one before it, and all the rest are about the last one's job.
3. The result and the verdict come with their content, which says what their events say.
4. A worker below T3 made the result from the job's payload, or else a person supplied it.
5. With a verdict: a T3 call was sent that result, the verdict and the commit name that result, and
   the policy then in force accepts the verdict.
6. With none: the kind was then ungated, and the confidence is not below the policy's floor.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from typing import Any, Self

import orjson

from ..dispatch import replies
from ..dispatch.calls import Rejected
from ..dispatch.events import (
    CallReserved,
    JobCommitted,
    JobEnqueued,
    JobReviewed,
    JobSubmitted,
    KindDefined,
    PolicySet,
)
from ..dispatch.policy import Policy
from ..dispatch.terms import Tier
from ..jsontext import JsonObject
from ..ledger.events import Event
from .proof import Exhibit, Unproven

_LETTERS: dict[type, str] = {
    JobEnqueued: "e",
    CallReserved: "c",
    JobSubmitted: "s",
    JobReviewed: "v",
    JobCommitted: "k",
}
_SHAPE = re.compile(r"(e+)(c?)(?:(s)(c)(v))?(k)")


@dataclass(slots=True)
class Commit:
    lineage: Sequence[Exhibit[JobEnqueued]]
    worker_call: Exhibit[CallReserved] | None
    submission: Exhibit[JobSubmitted] | None
    critic_call: Exhibit[CallReserved] | None
    verdict: Exhibit[JobReviewed] | None
    commit: Exhibit[JobCommitted]

    @classmethod
    def of(cls, exhibits: Sequence[Exhibit[Any]]) -> Self:
        shape = _SHAPE.fullmatch("".join(_LETTERS.get(type(each.event), "?") for each in exhibits))
        if shape is None:
            raise Unproven("its proof does not hold the events by which a job commits")
        worker_call, submission, critic_call, verdict = (
            exhibits[shape.start(part)] if shape[part] else None for part in (2, 3, 4, 5)
        )
        lineage = exhibits[: shape.end(1)]
        return cls(lineage, worker_call, submission, critic_call, verdict, exhibits[-1])

    def exhibits(self) -> list[Exhibit[Event]]:
        steps = (self.worker_call, self.submission, self.critic_call, self.verdict, self.commit)
        return [*self.lineage, *filter(None, steps)]

    @property
    def result(self) -> Exhibit[JobSubmitted | JobCommitted]:
        return self.submission or self.commit

    @property
    def payload(self) -> Exhibit[JobEnqueued] | None:
        return next((each for each in reversed(self.lineage) if each.event.content), None)


def proven_fields(commit: Commit) -> JsonObject:
    """All of a record that the log proves. Export writes these, and verify writes them again."""
    first, last = commit.lineage[0].event, commit.lineage[-1].event
    worker, critic, result = commit.worker_call, commit.critic_call, commit.result
    envelope = _json(result) or {}
    call = worker or critic
    return {
        "job_id": last.job,
        "ref": first.ref,
        "kind": last.kind,
        "root_id": first.job,
        "rework_count": len(commit.lineage) - 1,
        "committed_at": commit.commit.event.at,
        "confidence": envelope.get("CONFIDENCE"),
        "result": envelope.get("RESULT"),
        "result_hash": sha256(result.content.body).hexdigest() if result.content else None,
        "reviewed": commit.verdict is not None,
        "critic_review": _json(commit.verdict),
        "provenance": {
            "worker_model": worker.event.model if worker else None,
            "critic_model": critic.event.model if critic else None,
            "revised_by": None if worker else result.event.actor,
            "dependencies": (call.event.inputs.dependencies if call else None) or (),
        },
    }


def add_payload_fields(record: JsonObject, payload: JsonObject) -> None:
    """The log proves these too, if the payload is in the proof."""
    record["task"] = payload.get("task")
    record["provenance"]["evidence"] = [
        {
            "source_id": item["source_id"],
            "url": item["url"],
            "sha256": sha256(item["excerpt"].encode()).hexdigest(),
        }
        for item in payload.get("evidence") or ()
    ]


def check(commit: Commit, rules: Sequence[Event]) -> None:
    """`rules` are the proven `policy.set` and `kind.defined` events, in the order of the log."""
    _check_lineage(commit)
    _check_result(commit)
    if commit.verdict:
        _check_gate(commit, commit.verdict, rules)
    else:
        _check_ungated(commit, rules)


def _check_lineage(commit: Commit) -> None:
    enqueues = [each.event for each in commit.lineage]
    if enqueues[0].replaces is not None or any(
        new.replaces != old.job for old, new in pairwise(enqueues)
    ):
        raise Unproven("the enqueues in its proof are not one whole lineage")
    steps = commit.exhibits()[len(enqueues) :]
    if any(step.event.stream != enqueues[-1].stream for step in steps):
        raise Unproven("the events in its proof are about different jobs")


def _check_result(commit: Commit) -> None:
    result, worker, payload = commit.result, commit.worker_call, commit.payload
    envelope = _json(result)
    if envelope is None or payload is None:
        raise Unproven("its proof lacks the result's content, or the payload's event")
    if envelope["CONFIDENCE"] != float(result.event.confidence or "nan"):
        raise Unproven("the result's confidence is not the one in its event")
    if worker is None:
        if not (commit.verdict and result.event.actor.startswith("operator:")):
            raise Unproven("its proof lacks the call that made the result")
    elif worker.event.tier is Tier.T3 or worker.event.inputs.payload != payload.event.seq:
        raise Unproven("the result was not made by a worker from this job's payload")


def _check_gate(commit: Commit, verdict: Exhibit[JobReviewed], rules: Sequence[Event]) -> None:
    assert commit.critic_call is not None
    result, call, said = commit.result.event, commit.critic_call.event, verdict.event
    if call.tier is not Tier.T3 or call.inputs.result != result.seq:
        raise Unproven("the critic was not sent this result")
    if not said.result == commit.commit.event.result == result.content:
        raise Unproven("the verdict or the commit is about another result")
    try:
        written = replies.read_verdict(verdict.content.body.decode() if verdict.content else "")
    except Rejected:
        raise Unproven("its proof lacks a valid verdict") from None
    review = written.verdict
    counted = len(review.CRITICAL_ISSUES), len(review.MINOR_ISSUES)
    recorded = said.verdict, float(said.risk), said.critical_issues, said.minor_issues
    if recorded != (review.VERDICT, review.RISK_SCORE, *counted):
        raise Unproven("the verdict's content is not what its event says")
    if not _policy_at(said.seq, rules).accepts(said.verdict, review.RISK_SCORE, counted[0]):
        raise Unproven("the recorded policy does not accept the critic's verdict")


def _check_ungated(commit: Commit, rules: Sequence[Event]) -> None:
    event, kind = commit.commit.event, commit.lineage[-1].event.kind
    definitions = [
        rule
        for rule in rules
        if isinstance(rule, KindDefined) and rule.kind == kind and rule.seq < event.seq
    ]
    if event.result or not definitions or definitions[-1].gated:
        raise Unproven("it has no verdict, and its kind is not recorded as needing none")
    if not _policy_at(event.seq, rules).is_confident(float(event.confidence or "nan")):
        raise Unproven("it has no verdict, and its confidence is below the recorded floor")


def _policy_at(seq: int, rules: Sequence[Event]) -> Policy:
    for rule in reversed(rules):
        if isinstance(rule, PolicySet) and rule.seq < seq:
            return rule.policy
    raise Unproven(f"the envelope proves no policy from before event {seq}")


def _json(exhibit: Exhibit[Event] | None) -> Any:
    return orjson.loads(exhibit.content.body) if exhibit and exhibit.content else None
