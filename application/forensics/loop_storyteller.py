"""Put a loop's events and content together as its story."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import fields

from ...domain.ledger import streams
from ...domain.ledger.events import Event
from ...domain.ledger.violations import IllegalEvent
from ...domain.loop import events as e
from ...domain.loop import transitions
from ...domain.loop.brief import Item
from ...domain.loop.contents import AgentReport, Charter, Completion, Inspection, Judgement
from ...domain.loop.results import Change
from ...domain.loop.state import Loop, Loops
from ...domain.loop.terms import Role
from ...projections.loop_summary import standing_of
from ...projections.replay.loop_story import (
    FileChange,
    Iteration,
    LoopStep,
    LoopStory,
    Question,
    answers_in,
    check_outcome,
    exact_dollars,
)
from ...projections.replay.story import Absence
from ...projections.replay.timeline import Entry, Narrator
from .records import Records, attempt


class LoopStoryteller:
    def __init__(self, records: Records, loop_id: str, *, verbatim: bool = False) -> None:
        self._records, self._verbatim = records, verbatim
        stream = e.stream_of(loop_id)
        self._events = [*records.stream(stream), *records.stream(streams.redactions_of(stream))]
        self._loop = _folded(self._events, loop_id)
        start = self._loop.started.seq
        read: Charter | Absence
        read = attempt(lambda: Charter.read(self._body(start)), start, records.verification)
        self._charter = read if isinstance(read, Charter) else None
        self._absent = read if isinstance(read, Absence) else None
        self._tests_changed = False

    def story(self) -> LoopStory:
        charter, iterations = self._charter, list(self._iterations())
        items = charter.assignment.brief.items if charter else ()
        return {
            **standing_of(self._loop),
            "why": self._why(iterations),
            "task": charter.assignment.task if charter else None,
            "root": charter.root if charter else None,
            "checks": charter.check_names if charter else (),
            "questions": [Question(item.id, item.text) for item in items],
            "fidelity_gaps": charter.fidelity_gaps if charter else (),
            "absent": self._absent,
            "iterations": iterations,
        }

    def _iterations(self) -> Iterator[Iteration]:
        narrator, current = Narrator(), Iteration(0, [])
        for event in self._events:
            if (number := getattr(event, "iteration", current.number)) != current.number:
                yield current
                current = Iteration(number, [])
            current.steps.append(self._step(event, narrator))
        yield current

    def _why(self, iterations: list[Iteration]) -> str:
        if (stop := self._loop.ended or self._loop.halted) is None:
            return "It has not ended."
        return next(step.text for each in iterations for step in each.steps if step.seq == stop.seq)

    def _step(self, event: Event, narrator: Narrator) -> LoopStep:
        entry = narrator.tell(event, self._records.is_signed(event.seq))
        step = LoopStep(*(getattr(entry, field.name) for field in fields(Entry)))
        if isinstance(event, e.AgentReturned):
            step.usd = exact_dollars(event.nanousd)
        elif isinstance(event, e.LoopChecked):
            self._tests_changed = event.tests_changed
        if event.content and not isinstance(event, e.LoopStarted):
            verification = self._records.verification
            step.absent = attempt(lambda: self._fill(step, event), event.seq, verification)
        return step

    def _fill(self, step: LoopStep, event: Event) -> None:
        body = self._body(event.seq)
        if isinstance(event, e.AgentCalled):
            step.prompt = body.decode(errors="replace") if self._verbatim else None
        elif isinstance(event, e.AgentReturned):
            self._fill_run(step, event.role, AgentReport.read(body))
        elif isinstance(event, e.LoopChecked):
            _fill_checks(step, Inspection.read(body))
        elif isinstance(event, e.LoopJudged):
            judgement = Judgement.read(body)
            step.notes = [judgement.summary] if judgement.summary else []
            if judgement.verdict:
                step.answers = list(answers_in(judgement.verdict, self._questions()))
        elif isinstance(event, e.LoopCompleted):
            done = Completion.read(body)
            step.changes, step.diff = _changes(done.changes), done.diff
            step.notes = [f"Not committed: {done.uncommitted}"] if done.uncommitted else []
        elif (reason := body.decode(errors="replace")) not in step.text:
            step.notes = [reason]

    def _fill_run(self, step: LoopStep, role: Role, report: AgentReport) -> None:
        result = report.result
        step.changes, step.diff = _changes(report.changes), report.diff
        denials = (f"Denied: {denial}" for denial in result.denials)
        idle = "" if report.changes or role is Role.VERIFIER else "It changed no file."
        step.notes = list(filter(None, (result.detail, *denials, idle)))
        if self._verbatim or role is not Role.VERIFIER:  # The verdict that follows tells it better.
            step.reply = result.reply
        if self._verbatim:
            step.transcript = result.transcript

    def _questions(self) -> Sequence[Item]:
        if self._charter is None:
            return ()
        return self._charter.assignment.brief.questions(tests_changed=self._tests_changed)

    def _body(self, seq: int) -> bytes:
        return self._records.content(seq).body


def _fill_checks(step: LoopStep, inspection: Inspection) -> None:
    step.checks = [check_outcome(result) for result in inspection.checks.results]
    paths = {
        "Protected, and changed": inspection.protected,
        "Rewritten by the checks every time": inspection.checks.unsettled,
        "Tests changed": [change.path for change in inspection.changed_tests],
    }
    step.notes = [f"{label}: {', '.join(named)}" for label, named in paths.items() if named]
    if inspection.standing:
        step.notes = [*step.notes, f"No verdict was asked for: {inspection.summary}"]


def _changes(changes: Sequence[Change]) -> list[FileChange]:
    return [FileChange(change.path, change.status) for change in changes]


def _folded(events: Sequence[Event], loop_id: str) -> Loop:
    """On a damaged ledger, as far as its events follow on from each other."""
    loops = Loops()
    with suppress(IllegalEvent):
        for version, event in enumerate(events, 1):
            if not isinstance(event, e.LoopEvent) or event.version != version:
                break
            transitions.apply(loops, event)
    return loops.by_id[loop_id]
