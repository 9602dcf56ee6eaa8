"""One loop's whole story. Dollars are exact decimal strings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ...domain.loop.brief import Item
from ...domain.loop.results import CheckResult
from ...domain.loop.verdict import Verdict
from ...domain.money import to_dollars
from ...domain.wording import count_of
from ..loop_summary import LoopStanding
from .story import Absence
from .timeline import Entry

_LINE_CHARS = 300


@dataclass(frozen=True)
class FileChange:
    path: str
    status: str


@dataclass
class CheckOutcome:
    command: str
    passed: bool
    ending: str
    exit_code: int | None
    flaky: bool
    milliseconds: int
    output: str


@dataclass(frozen=True)
class Question:
    id: str
    text: str | None


@dataclass(frozen=True)
class Answer(Question):
    finding: Literal["met", "not met", "unknown", "kept", "crossed"]
    is_good: bool
    evidence: str


@dataclass(slots=True)
class LoopStep(Entry):
    changes: Sequence[FileChange] = ()
    diff: str = ""
    """Of one run of an agent; in the completion, of the whole loop."""
    reply: str | None = None
    checks: Sequence[CheckOutcome] = ()
    answers: Sequence[Answer] = ()
    notes: Sequence[str] = ()
    usd: str | None = None
    prompt: str | None = None
    transcript: str | None = None
    """These two run to megabytes, so they are read only on request."""
    absent: Absence | None = None


@dataclass(frozen=True)
class Iteration:
    number: int
    """0 is all that comes before any agent."""
    steps: list[LoopStep]


class LoopStory(LoopStanding):
    why: str
    task: str | None
    root: str | None
    checks: Sequence[str]
    questions: Sequence[Question]
    fidelity_gaps: Sequence[str]
    absent: Absence | None
    """Set when the five fields above cannot be shown."""
    iterations: list[Iteration]


def exact_dollars(nanousd: int | None) -> str | None:
    return None if nanousd is None else to_dollars(nanousd)


def check_outcome(result: CheckResult) -> CheckOutcome:
    return CheckOutcome(
        *(result.command, result.passed, result.ending, result.exit_code),
        *(result.flaky, result.milliseconds, result.output),
    )


def answers_in(verdict: Verdict, questions: Sequence[Item]) -> Iterator[Answer]:
    """With each question's words. A harmless answer to what nobody asked is left out."""
    asked = {item.id: item.text for item in questions}
    for each in verdict.criteria:
        if (met := each.status == "pass") and each.id not in asked:
            continue
        finding: Literal["met", "not met", "unknown"]
        finding = "met" if met else "unknown" if each.status == "unknown" else "not met"
        yield Answer(each.id, asked.get(each.id), finding, met, each.evidence)
    for boundary in verdict.boundaries:
        if (kept := boundary.violated == "NO") and boundary.id not in asked:
            continue
        words = asked.get(boundary.id)
        yield Answer(boundary.id, words, "kept" if kept else "crossed", kept, boundary.evidence)


def abridge(step: LoopStep, diff_lines: int, other_lines: int) -> None:
    """Keep the start of a diff, and the end of what was printed or said."""
    step.diff = _cut(step.diff, diff_lines, keep_end=False)
    step.reply = step.reply and _cut(step.reply, other_lines, keep_end=True)
    for check in step.checks:
        is_telling = check.flaky or not check.passed
        check.output = _cut(check.output, other_lines, keep_end=True) if is_telling else ""


def _cut(text: str, most: int, *, keep_end: bool) -> str:
    lines = text.rstrip().split("\n")
    kept = lines[-most:] if keep_end else lines[:most]
    kept = [line[:_LINE_CHARS] + "…" * (len(line) > _LINE_CHARS) for line in kept]
    gap = [f"… {count_of(len(lines) - most, 'more line')}"] if len(lines) > most else []
    return "\n".join(gap + kept if keep_end else kept + gap)
