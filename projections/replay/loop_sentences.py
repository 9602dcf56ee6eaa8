"""A sentence for each event of a loop."""

from collections.abc import Iterator

from ...domain.loop import events as e
from ...domain.loop.terms import Outcome
from ...domain.wording import count_of
from .sentence import Said, Scene, Sentences, Tone
from .wording import duration, listed, usd, who

_AGENTS = {"claude": "Claude Code", "codex": "Codex", "command": "a command"}
_OUTCOMES = {
    Outcome.FINISHED: "finished",
    Outcome.FAILED: "failed",
    Outcome.TIMED_OUT: "timed out",
    Outcome.CANCELLED: "was stopped",
    Outcome.OVER_BUDGET: "ran out of its phase's budget",
    Outcome.USAGE_CAP: "met a usage cap",
    Outcome.UNAVAILABLE: "could not reach its provider",
    Outcome.BAD_KEY: "had its key refused",
    Outcome.NO_CREDIT: "had no credit",
    Outcome.CANNOT_START: "could not start",
}
_HALTS = {
    e.Halt.INTERRUPTED: "it was interrupted",
    e.Halt.AGENT: "the agent cannot run",
    e.Halt.USAGE_CAP: "the wait for the provider would outlast the wall limit",
    e.Halt.NO_VERDICT: "the verifier gave no valid verdict",
    e.Halt.FAULT: "git or the disk refused",
}
_DEFEATS = {
    e.Defeat.MAX_ITERATIONS: "its last iteration did not pass",
    e.Defeat.STALLED: "it stalled",
    e.Defeat.WALL_LIMIT: "it reached its wall limit",
    e.Defeat.DOLLAR_LIMIT: "it reached its dollar limit",
    e.Defeat.VERIFIER_EDITED: "files changed while the verifier ran",
    e.Defeat.CHECK_CANNOT_START: "a check cannot start",
}


def _started(event: e.LoopStarted, _: Scene) -> Said:
    limits = event.limits
    dollars = [usd(limits.max_nanousd)] if limits.max_nanousd else []
    most = [count_of(limits.max_iterations, "iteration"), duration(limits.max_wall_ms), *dollars]
    return Tone.MILESTONE, (
        f"{who(event.actor)} started the loop on tree {event.tree[:12]}, with "
        f"{_AGENTS[event.agent]} as agent and {_AGENTS[event.verifier]} as verifier. It must meet "
        f"{_goal(event)}, within {listed(most)}.{_fidelity(event)}"
    )


def _goal(started: e.LoopStarted) -> str:
    criteria = f"{started.criteria:,} {'criterion' if started.criteria == 1 else 'criteria'}"
    parts = {
        count_of(started.checks, "check"): started.checks,
        criteria: started.criteria,
        _boundaries(started.boundaries): started.boundaries,
    }
    return listed([words for words, count in parts.items() if count]) or "the task alone"


def _boundaries(count: int) -> str:
    return f"{count:,} {'boundary' if count == 1 else 'boundaries'}"


def _fidelity(started: e.LoopStarted | None) -> str:
    return " Its fidelity is reduced." if started and started.fidelity == "reduced" else ""


def _checked(event: e.LoopChecked, scene: Scene) -> Said:
    started = scene.loops.get(event.loop)
    found = "; ".join(_findings(event, started))
    if not event.iteration:
        return Tone.PLAIN, f"Before any agent ran, {found}."
    is_good = started and event.passed == started.checks and not event.protected + event.unsettled
    return Tone.GOOD if is_good else Tone.SETBACK, f"On tree {event.tree[:12]}, {found}."


def _findings(event: e.LoopChecked, started: e.LoopStarted | None) -> Iterator[str]:
    if started is None:  # Its start does not verify.
        yield f"{count_of(event.passed, 'check')} passed"
    elif started.checks:
        yield f"{event.passed:,} of {count_of(started.checks, 'check')} passed"
    else:
        yield "there was no check to run"
    if event.flaky:
        yield f"{event.flaky:,} needed a second try"
    if event.cannot_start:
        yield f"{event.cannot_start:,} could not start"
    if event.unsettled:
        yield f"the checks keep rewriting {count_of(event.unsettled, 'file')}"
    if event.protected:
        yield f"{count_of(event.protected, 'protected path')} changed"
    if event.tests_changed:
        yield "tests or their configuration changed"


def _called(event: e.AgentCalled, _: Scene) -> Said:
    reserved = f", reserving {usd(event.reserved_nanousd)}" if event.reserved_nanousd else ""
    return Tone.PLAIN, f"Called the {event.role} in iteration {event.iteration}{reserved}."


def _returned(event: e.AgentReturned, _: Scene) -> Said:
    cost = "" if event.nanousd is None else f", for {usd(event.nanousd)}"
    return (
        Tone.PLAIN if event.outcome is Outcome.FINISHED else Tone.SETBACK,
        f"The {event.role} {_OUTCOMES[event.outcome]} after {duration(event.milliseconds)}{cost}.",
    )


def _judged(event: e.LoopJudged, scene: Scene) -> Said:
    if event.verdict == "invalid":
        return Tone.SETBACK, "The verifier gave no valid verdict, which is no pass and no fail."
    started = scene.loops.get(event.loop)
    met = f"{event.criteria_met:,} of {started.criteria:,}" if started else event.criteria_met
    counts = f": {met} criteria met, and {_boundaries(event.boundaries_kept)} kept"
    had_questions = not started or started.criteria or started.boundaries or event.boundaries_kept
    return Tone.GOOD if event.verdict == "pass" else Tone.SETBACK, (
        f"The verdict on tree {event.tree[:12]} is {event.verdict}{counts * bool(had_questions)}."
    )


def _completed(event: e.LoopCompleted, scene: Scene) -> Said:
    started = scene.loops.get(event.loop)
    judges = "the verifier" if started and not started.checks else "every check and the verifier"
    return Tone.GOOD, f"Complete: tree {event.tree[:12]} passed {judges}.{_fidelity(started)}"


def _landed(event: e.LoopLanded, _: Scene) -> Said:
    if event.moved:
        return Tone.PLAIN, "Moved the branch to the loop's commit."
    return Tone.SETBACK, "Left the branch where it was."


SENTENCES: Sentences = {
    e.LoopStarted: _started,
    e.LoopChecked: _checked,
    e.AgentCalled: _called,
    e.AgentReturned: _returned,
    e.LoopJudged: _judged,
    e.LoopHalted: lambda event, _: (Tone.SETBACK, f"Halted: {_HALTS[event.cause]}."),
    e.LoopResumed: lambda *_: (Tone.MILESTONE, "Resumed the loop."),
    e.LoopCompleted: _completed,
    e.LoopLanded: _landed,
    e.LoopFailed: lambda event, _: (Tone.BAD, f"Failed: {_DEFEATS[event.cause]}."),
    e.LoopCancelled: lambda event, _: (Tone.BAD, f"{who(event.actor)} cancelled the loop."),
}
