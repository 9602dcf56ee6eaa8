"""The events behind a completed loop, and when they prove it. The rules, in the order checked:

1. They are one loop's start, checks, verifier's return, verdict and completion, then its landing
   if it had one. The return, the verdict and the completion follow each other directly.
2. All but the start and the landing name one and the same tree.
3. Every check passed, in the event and in its content, and no protected path changed.
4. The verifier finished, and its verdict meets every criterion and keeps every boundary, in the
   event and in its content.
5. With the charter: it gives the start, and those are its checks and its questions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from ..jsontext import JsonObject
from ..ledger.events import Event
from ..loop import events as e
from ..loop import recording
from ..loop.contents import Charter, Inspection, Judgement
from ..loop.state import Loop
from ..loop.terms import Outcome, Role
from .proof import Exhibit, Unproven

_SHAPE = (e.LoopStarted, e.LoopChecked, e.AgentReturned, e.LoopJudged, e.LoopCompleted)


@dataclass
class CompletedLoop:
    start: Exhibit[e.LoopStarted]
    checks: Exhibit[e.LoopChecked]
    verifier: Exhibit[e.AgentReturned]
    verdict: Exhibit[e.LoopJudged]
    completion: Exhibit[e.LoopCompleted]
    landing: Exhibit[e.LoopLanded] | None = None

    @classmethod
    def of(cls, exhibits: Sequence[Exhibit[Any]]) -> Self:
        if tuple(type(each.event) for each in exhibits) not in (_SHAPE, (*_SHAPE, e.LoopLanded)):
            raise Unproven("its proof does not hold the events by which a loop completes")
        return cls(*exhibits)

    def exhibits(self) -> list[Exhibit[Event]]:
        steps = (self.start, self.checks, self.verifier, self.verdict, self.completion)
        return [*steps, *filter(None, [self.landing])]

    @cached_property
    def inspection(self) -> Inspection:
        return Inspection.read(_body(self.checks, "the checks' results"))

    @cached_property
    def judgement(self) -> Judgement:
        return Judgement.read(_body(self.verdict, "the verdict"))


def proven_fields(loop: CompletedLoop) -> JsonObject:
    """All of a record that the log proves. Export writes these, and verify writes them again."""
    start, done, verdict = loop.start.event, loop.completion.event, loop.judgement.verdict
    return {
        "loop_id": start.loop,
        "completed_at": done.at,
        "iteration": loop.verdict.event.iteration,
        "fidelity": start.fidelity,
        "start_tree": start.tree,
        "tree": done.tree,
        "commit": done.commit,
        "on_branch": bool(loop.landing and loop.landing.event.moved),
        "checks": [
            {"command": result.command, "exit_code": result.exit_code, "flaky": result.flaky}
            for result in loop.inspection.checks.results
        ],
        "tests_changed": loop.checks.event.tests_changed,
        "verdict": verdict and verdict.model_dump(mode="json"),
        "provenance": {"agent": start.agent, "verifier": start.verifier},
    }


def add_charter_fields(record: JsonObject, charter: Charter) -> None:
    """The log proves these too, if the charter is in the proof."""
    assignment = charter.assignment
    questions = assignment.brief.questions(tests_changed=record["tests_changed"])
    record["task"] = assignment.task
    record["questions"] = [{"id": item.id, "text": item.text} for item in questions]
    record["protect"] = assignment.protect
    record["provenance"]["agent_model"] = charter.agent.model
    record["provenance"]["verifier_model"] = charter.verifier.model


def check(loop: CompletedLoop, charter: Charter | None) -> None:
    _check_events(loop)
    _check_checks(loop)
    _check_verdict(loop)
    if charter:
        _check_charter(loop, charter)


def _check_events(loop: CompletedLoop) -> None:
    if len({each.event.stream for each in loop.exhibits()}) != 1:
        raise Unproven("the events in its proof are about different loops")
    returned, verdict, done = loop.verifier.event, loop.verdict.event, loop.completion.event
    if not returned.version + 2 == verdict.version + 1 == done.version:
        raise Unproven("the completion does not follow this verifier's verdict")
    checked = loop.checks.event.tree, loop.inspection.checks.tree
    if {*checked, returned.tree, verdict.tree} != {done.tree}:
        raise Unproven("the checks, the verdict and the completion are not of one tree")


def _check_checks(loop: CompletedLoop) -> None:
    start, found = loop.start.event, loop.inspection
    if not Loop(start, start.tree).passes(loop.checks.event):
        raise Unproven("its checks did not pass")
    if found.protected or not found.checks.passed or len(found.checks.results) != start.checks:
        raise Unproven("the checks' results are not what their event says")


def _check_verdict(loop: CompletedLoop) -> None:
    start, returned, said = loop.start.event, loop.verifier.event, loop.verdict.event
    if (returned.role, returned.outcome) != (Role.VERIFIER, Outcome.FINISHED):
        raise Unproven("its verdict is not that of a verifier that finished")
    asked = start.criteria, start.boundaries + loop.checks.event.tests_changed
    if said.verdict != "pass" or (said.criteria_met, said.boundaries_kept) != asked:
        raise Unproven("its verdict is no pass on every criterion and boundary")
    verdict = loop.judgement.verdict
    if verdict is None or verdict.objects:
        raise Unproven("the verdict's content is not what its event says")
    answered = (
        {each.id for each in answers if each.evidence.strip()}
        for answers in (verdict.criteria, verdict.boundaries)
    )
    if any(len(ids) < count for ids, count in zip(answered, asked, strict=True)):
        raise Unproven("the verdict's content leaves a question unanswered")


def _check_charter(loop: CompletedLoop, charter: Charter) -> None:
    start, verdict = loop.start.event, loop.judgement.verdict
    if recording.started(start.loop, charter, start.limits).own_fields() != start.own_fields():
        raise Unproven("its start does not match its charter")
    if tuple(each.command for each in loop.inspection.checks.results) != charter.check_names:
        raise Unproven("the checks that ran are not the ones that were frozen")
    questions = charter.assignment.brief.questions(tests_changed=loop.checks.event.tests_changed)
    if not (verdict and verdict.passes(questions)):
        raise Unproven("the verdict does not answer the questions that were frozen")


def _body(exhibit: Exhibit[Event], what: str) -> bytes:
    if exhibit.content is None:
        raise Unproven(f"its proof lacks {what}")
    return exhibit.content.body
