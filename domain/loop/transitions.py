"""The fold of loops: each event's rule, then its effect.

The writer, audit and replay all run it. It judges from event fields alone, and raises
`IllegalEvent` before it changes anything. These rules keep `complete` honest:

1. A verifier is called only once every check has passed with no protected path changed,
   and never on a tree that has failed twice.
2. A verdict is on the tree of those checks, which the verifier left as it was.
3. A pass meets every criterion and keeps every boundary.
4. A completion follows a pass, and names the same tree.
5. The first terminal event wins.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from ..ledger.violations import IllegalEvent
from . import events as e
from .state import ROLES, STALL_ITERATIONS, VERDICT_TRIES, Ending, Loop, Loops, Step, Verification
from .terms import Outcome, Phase, Role

_PHASES = {
    Role.IMPLEMENTER: Phase.EXECUTING,
    Role.FIXER: Phase.FIXING,
    Role.VERIFIER: Phase.VERIFYING,
}
_NEVER_BILLED = (Outcome.BAD_KEY, Outcome.CANNOT_START)


def apply(loops: Loops, event: e.LoopEvent) -> None:
    _require_date(event.at)
    if isinstance(event, e.LoopStarted):
        _start(loops, event)
    else:
        loop = loops.by_id.get(event.loop)
        if loop is None:
            raise IllegalEvent("transition", f"{event.type} names a loop that never started")
        _TRANSITIONS[type(event)](loop, event)
        loop.running_ms += event.ran_ms or 0
    loops.changed.add(event.loop)


def _start(loops: Loops, event: e.LoopStarted) -> None:
    earlier, limits = loops.by_work_tree.get(event.work_tree), event.limits
    _require(event.content, event, "names no content")
    _require(event.loop not in loops.by_id, event, "reuses an id")
    _require(not (earlier and earlier.is_active), event, "is in a work tree with an active loop")
    is_paired = (limits.max_nanousd is None) == (limits.phase_nanousd is None)
    _require(is_paired, event, "has half of a dollar limit")
    loop = Loop(event, tree=event.tree)
    loops.by_id[event.loop] = loops.by_work_tree[event.work_tree] = loop


def _check(loop: Loop, event: e.LoopChecked) -> None:
    _require_turn(loop, event, Step.SURVEY, Step.CHECK)
    _require(event.iteration == loop.iteration, event, "is of another iteration")
    _require(event.flaky <= event.passed <= loop.started.checks, event, "miscounts the checks")
    loop.checked, loop.judged, loop.tree = event, None, event.tree
    if loop.step is Step.SURVEY:
        loop.step, loop.iteration_tree = Step.IMPLEMENT, event.tree
        loop.doom = e.Defeat.CHECK_CANNOT_START if event.cannot_start else None
    elif loop.passes(event) and not loop.has_refused(event.tree):
        loop.step = Step.VERIFY
    else:
        _fail_verification(loop, event)


def _call(loop: Loop, event: e.AgentCalled) -> None:
    _require_turn(loop, event, *(step for step, role in ROLES.items() if role is event.role))
    _require(event.iteration == loop.next_iteration, event, "is of another iteration")
    _require(loop.invalid_verdicts < VERDICT_TRIES, event, "asks for a verdict too often")
    if event.reserved_nanousd != loop.reservation:
        raise IllegalEvent("budget", f"{event.type} does not reserve what the dollar limit allows")
    loop.call, loop.phase = event, _PHASES[event.role]
    loop.iteration, loop.between_iterations = event.iteration, False
    loop.agent_runs += 1
    loop.held_nanousd += event.reserved_nanousd or 0


def _return(loop: Loop, event: e.AgentReturned) -> None:
    call = loop.call
    if call is None or (call.role, call.iteration) != (event.role, event.iteration):
        raise IllegalEvent("transition", f"{event.type} answers no call")
    _require(event.content, event, "names no content")
    _settle(loop, call, event)
    edited = event.role is Role.VERIFIER and event.tree != loop.tree
    loop.call, loop.returned, loop.tree = None, event, event.tree
    loop.waits = loop.waits + 1 if event.outcome.waits else 0
    if edited:
        loop.doom = e.Defeat.VERIFIER_EDITED
    elif event.outcome.waits or event.outcome.halts or event.outcome is Outcome.CANCELLED:
        _repeat_phase(loop)
    elif event.role is Role.VERIFIER:
        loop.step = Step.JUDGE
    elif loop.is_active:
        loop.worked, loop.has_fixed = event, event.role is Role.FIXER
        loop.step, loop.phase = Step.CHECK, Phase.VERIFYING


def _settle(loop: Loop, call: e.AgentCalled, event: e.AgentReturned) -> None:
    if event.nanousd is None and event.outcome not in _NEVER_BILLED:
        loop.unpriced_runs += 1
    else:
        loop.held_nanousd -= call.reserved_nanousd or 0
        loop.spent_nanousd += event.nanousd or 0


def _judge(loop: Loop, event: e.LoopJudged) -> None:
    _require_turn(loop, event, Step.JUDGE)
    assert loop.checked and loop.returned
    _require(event.iteration == loop.iteration, event, "is of another iteration")
    if event.tree != loop.checked.tree:
        raise IllegalEvent("gate", "the verdict is not on the tree that passed the checks")
    if event.verdict != "invalid" and loop.returned.outcome is not Outcome.FINISHED:
        raise IllegalEvent("gate", "a verifier that did not finish gave no verdict")
    asked = loop.started.criteria, loop.started.boundaries + loop.checked.tests_changed
    if event.verdict == "pass" and (event.criteria_met, event.boundaries_kept) != asked:
        raise IllegalEvent("gate", "a pass meets every criterion and keeps every boundary")
    loop.judged = event
    loop.invalid_verdicts = loop.invalid_verdicts + 1 if event.verdict == "invalid" else 0
    if event.verdict == "invalid":
        loop.step = Step.VERIFY
    elif event.verdict == "pass":
        loop.step = Step.COMPLETE
        loop.verifications.append(event)
    else:
        loop.objections.append(event)
        _fail_verification(loop, event)


def _fail_verification(loop: Loop, event: Verification) -> None:
    loop.verifications.append(event)
    if not loop.has_fixed:
        loop.step = Step.FIX
        return
    loop.step, loop.between_iterations = Step.IMPLEMENT, True
    is_idle, is_alike = (
        event.tree == loop.iteration_tree,
        event.fingerprint == loop.iteration_failure,
    )
    loop.idle_iterations = loop.idle_iterations + 1 if is_idle else 0
    loop.like_failures = loop.like_failures + 1 if is_alike else 1
    loop.iteration_tree, loop.iteration_failure = event.tree, event.fingerprint
    if loop.iteration >= loop.limits.max_iterations:
        loop.doom = e.Defeat.MAX_ITERATIONS
    elif max(loop.idle_iterations, loop.like_failures) >= STALL_ITERATIONS:
        loop.doom = e.Defeat.STALLED


def _halt(loop: Loop, event: e.LoopHalted) -> None:
    _require_active(loop, event)
    _require(event.content and not loop.halted, event, "gives no reason, or repeats a halt")
    loop.halted = event


def _resume(loop: Loop, event: e.LoopResumed) -> None:
    _require_active(loop, event)
    loop.unpriced_runs += loop.call is not None
    loop.call = loop.returned = loop.halted = None
    loop.waits = loop.invalid_verdicts = 0
    _repeat_phase(loop)


def _repeat_phase(loop: Loop) -> None:
    """The files may change meanwhile, so verifying starts again with the checks."""
    if loop.step in (Step.VERIFY, Step.JUDGE, Step.COMPLETE):
        loop.step = Step.CHECK


def _complete(loop: Loop, event: e.LoopCompleted) -> None:
    _require_active(loop, event)
    if loop.step is not Step.COMPLETE or not loop.judged or loop.judged.tree != event.tree:
        raise IllegalEvent("gate", "a loop completes only on a tree whose checks and verdict pass")
    _require_turn(loop, event, Step.COMPLETE)
    _end(loop, event, Phase.COMPLETE)


def _land(loop: Loop, event: e.LoopLanded) -> None:
    _require(loop.must_land, event, "has no commit to land")
    _require(event.moved or event.content, event, "gives no reason")
    loop.landed = event


def _fail(loop: Loop, event: e.LoopFailed) -> None:
    _require_active(loop, event)
    _require(event.content, event, "gives no reason")
    limits = [e.Defeat.WALL_LIMIT, *[e.Defeat.DOLLAR_LIMIT] * (loop.reservation == 0)]
    _require(event.cause in (loop.doom, *limits), event, "names a cause that does not hold")
    _end(loop, event, Phase.FAILED)


def _cancel(loop: Loop, event: e.LoopCancelled) -> None:
    _require_active(loop, event)
    _end(loop, event, Phase.CANCELLED)


def _end(loop: Loop, event: Ending, phase: Phase) -> None:
    loop.ended, loop.phase, loop.halted = event, phase, None


def _require_turn(loop: Loop, event: e.LoopEvent, *steps: Step) -> None:
    _require_active(loop, event)
    _require(event.content, event, "names no content")
    _require(not (loop.halted or loop.call), event, "comes while it is halted or an agent is out")
    _require(not loop.doom, event, f"comes after the loop was lost ({loop.doom})")
    _require(loop.step in steps, event, f"comes when the next step is to {loop.step.name.lower()}")


def _require_active(loop: Loop, event: e.LoopEvent) -> None:
    _require(loop.is_active, event, f"comes after the loop is {loop.phase}")


def _require(condition: object, event: e.LoopEvent, otherwise: str) -> None:
    if not condition:
        raise IllegalEvent("transition", f"{event.type} of loop {event.loop} {otherwise}")


def _require_date(at: str) -> None:
    try:
        datetime.fromisoformat(at)
    except ValueError:
        raise IllegalEvent("event_header", f"{at!r} is no time") from None


_TRANSITIONS: dict[type, Callable[[Loop, Any], None]] = {
    e.LoopChecked: _check,
    e.AgentCalled: _call,
    e.AgentReturned: _return,
    e.LoopJudged: _judge,
    e.LoopHalted: _halt,
    e.LoopResumed: _resume,
    e.LoopCompleted: _complete,
    e.LoopLanded: _land,
    e.LoopFailed: _fail,
    e.LoopCancelled: _cancel,
}
