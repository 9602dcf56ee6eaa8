"""What a running loop says to whoever watches it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from ...domain.loop.contents import AgentReport, Charter
from ...domain.loop.state import Loop
from ...domain.loop.terms import Outcome, Phase, Role
from ...domain.money import to_dollars
from ...domain.wording import count_of, some_of
from .agents import cast_of

Kind = Literal["notice", "warning", "step", "activity", "good", "bad"]
_FULL_FIDELITY = 'Full fidelity takes a --check, and a --spec with a list of "Acceptance criteria"'


@dataclass(frozen=True, slots=True)
class LoopProgress:
    kind: Kind
    """A `step` begins, `activity` is what an agent does in it, and `good` or `bad` is its end."""
    text: str
    phase: Phase
    iteration: int
    max_iterations: int
    usd_spent: str


OnProgress = Callable[[LoopProgress], None]


def progress_of(loop: Loop, kind: Kind, text: str) -> LoopProgress:
    spent = to_dollars(loop.spent_nanousd)
    return LoopProgress(kind, text, loop.phase, loop.iteration, loop.limits.max_iterations, spent)


def opening(loop: Loop, charter: Charter) -> Iterator[tuple[Kind, str]]:
    """The limits, the permissions and the way back, said before any agent runs."""
    limits, cast = loop.limits, cast_of(charter)
    dollars = "no dollar limit"
    if limits.max_nanousd and limits.phase_nanousd:
        dollars = f"${to_dollars(limits.max_nanousd)}, ${limits.phase_nanousd / 1e9:.2f} a phase"
    wall, phase = _span(limits.max_wall_ms), _span(limits.phase_timeout_ms)
    iterations = count_of(limits.max_iterations, "iteration")
    yield "notice", f"Loop {loop.id} in {charter.root}"
    yield "notice", f"Limits: {iterations}, {wall} in all, {phase} a phase, {dollars}"
    for title, role in ("agent", Role.IMPLEMENTER), ("verifier", Role.VERIFIER):
        may = cast[role].permissions(role, allow_shell=charter.allow_shell)
        yield "notice", f"The {title} ({cast[role].name}) may {may}"
    if documents := charter.assignment.brief.documents:
        counts = f"criteria: {loop.started.criteria}, boundaries: {loop.started.boundaries}"
        yield "notice", f"Brief: {', '.join(each.path for each in documents)} ({counts})"
    yield "notice", f"To bring back your files as they were: {charter.baseline.restore_command}"
    if gaps := charter.fidelity_gaps:
        yield "warning", f"Running at reduced fidelity: {'; '.join(gaps)}. {_FULL_FIDELITY}"


def account_of(role: Role, report: AgentReport) -> Iterator[tuple[Kind, str]]:
    result, changed = report.result, [change.path for change in report.changes]
    for denial in result.denials:
        yield "warning", f"the {role} was denied: {denial}"
    if result.outcome is not Outcome.FINISHED:
        yield "bad", f"the {role} did not finish ({result.outcome}): {result.detail}"
    if changed or (role is not Role.VERIFIER and result.outcome is Outcome.FINISHED):
        yield "notice", f"the {role} changed {some_of(changed, len(changed)) or 'no file'}"


def _span(milliseconds: int) -> str:
    return str(timedelta(seconds=-(-milliseconds // 1000)))
