"""Each rule of the loop's fold, by an event that breaks that rule and no other."""

import pytest

from ralph.domain.ledger.violations import IllegalEvent
from ralph.domain.loop import events as e
from ralph.domain.loop.brief import Kind, numbered
from ralph.domain.loop.state import Step
from ralph.domain.loop.terms import Outcome, Phase, Role
from ralph.domain.loop.verdict import Verdict
from support.folds import DIGEST, bare, but, fold

ID, TREE, OTHER = "a" * 12, "1" * 40, "2" * 40
OF = {"loop": ID, "content": DIGEST}
LIMITS = e.LoopLimits(max_iterations=9, max_wall_ms=1, phase_timeout_ms=1)
START = e.LoopStarted(
    **OF,
    work_tree=DIGEST,
    tree=TREE,
    agent="command",
    verifier="command",
    limits=LIMITS,
    checks=2,
    criteria=2,
    boundaries=1,
    fidelity="full",
)
NO_TROUBLE = dict.fromkeys(["flaky", "cannot_start", "unsettled", "protected"], 0)
CHECK = e.LoopChecked(
    **OF, **NO_TROUBLE, iteration=1, tree=TREE, passed=2, tests_changed=False, fingerprint=DIGEST
)
SURVEY = but(CHECK, iteration=0)
CALL = e.AgentCalled(**OF, iteration=1, role=Role.IMPLEMENTER)
RETURN = e.AgentReturned(
    **OF, iteration=1, role=Role.IMPLEMENTER, outcome=Outcome.FINISHED, tree=TREE, milliseconds=0
)
ASK, ANSWER = but(CALL, role=Role.VERIFIER), but(RETURN, role=Role.VERIFIER)
PASS = e.LoopJudged(
    **OF,
    iteration=1,
    tree=TREE,
    verdict="pass",
    criteria_met=2,
    boundaries_kept=1,
    fingerprint=DIGEST,
)
COMPLETE = e.LoopCompleted(**OF, tree=TREE, commit=OTHER)
LAND = e.LoopLanded(loop=ID, moved=True)
HALT = e.LoopHalted(**OF, cause=e.Halt.INTERRUPTED)
RESUME, CANCEL = e.LoopResumed(loop=ID), e.LoopCancelled(loop=ID)
FAIL = e.LoopFailed(**OF, cause=e.Defeat.WALL_LIMIT)

SURVEYED = [START, SURVEY]
WORKED = [*SURVEYED, CALL, RETURN]
ANSWERED = [*WORKED, CHECK, ASK, ANSWER]
PASSED = [*ANSWERED, PASS]
CANCELLED = [START, CANCEL]
NO_VERDICT = [ASK, ANSWER, but(PASS, verdict="invalid")]

ILLEGAL = {
    "an event of no loop": ([], SURVEY),
    "a start with no charter": ([], bare(START)),
    "a start with a used id": (CANCELLED, START),
    "a second loop in one work tree": ([START], but(START, loop="b" * 12)),
    "half of a dollar limit": ([], but(START, limits=but(LIMITS, max_nanousd=1))),
    "an event at no time": ([START], but(SURVEY, at="2027-13-01T00:00:00Z")),
    "checks out of turn": (SURVEYED, SURVEY),
    "checks with no output": ([START], bare(SURVEY)),
    "checks after the end": (CANCELLED, SURVEY),
    "checks while halted": ([START, HALT], SURVEY),
    "checks of another iteration": ([START], CHECK),
    "more passes than checks": ([START], but(SURVEY, passed=3)),
    "more flaky checks than passes": ([START], but(SURVEY, flaky=3)),
    "a call while an agent is out": ([*SURVEYED, CALL], CALL),
    "a call though a check cannot start": ([START, but(SURVEY, cannot_start=1)], CALL),
    "a call of another iteration": (SURVEYED, but(CALL, iteration=2)),
    "a call that reserves another sum": (SURVEYED, but(CALL, reserved_nanousd=1)),
    "a verifier after a failed check": ([*WORKED, but(CHECK, passed=1)], ASK),
    "a verifier after unsettled checks": ([*WORKED, but(CHECK, unsettled=1)], ASK),
    "a verifier after a protected edit": ([*WORKED, but(CHECK, protected=1)], ASK),
    "a fourth try at a verdict": ([*WORKED, CHECK, *NO_VERDICT * 3], ASK),
    "a return with no call": (SURVEYED, RETURN),
    "a return in another role": ([*SURVEYED, CALL], ANSWER),
    "a return with no report": ([*SURVEYED, CALL], bare(RETURN)),
    "a second verdict on one reply": ([*ANSWERED, but(PASS, verdict="fail")], PASS),
    "a verdict of another iteration": (ANSWERED, but(PASS, iteration=2)),
    "a verdict on another tree": (ANSWERED, but(PASS, tree=OTHER)),
    "a verdict by a verifier that edited": ([*ANSWERED[:-1], but(ANSWER, tree=OTHER)], PASS),
    "a verdict by a verifier that hung": (
        [*ANSWERED[:-1], but(ANSWER, outcome=Outcome.TIMED_OUT)],
        PASS,
    ),
    "a pass with a criterion unmet": (ANSWERED, but(PASS, criteria_met=1)),
    "a pass with a boundary crossed": (ANSWERED, but(PASS, boundaries_kept=0)),
    "a pass that ignores edited tests": (
        [*WORKED, but(CHECK, tests_changed=True), ASK, ANSWER],
        PASS,
    ),
    "a completion with no verdict": (ANSWERED, COMPLETE),
    "a completion after a fail": ([*ANSWERED, but(PASS, verdict="fail")], COMPLETE),
    "a completion of another tree": (PASSED, but(COMPLETE, tree=OTHER)),
    "a completion while halted": ([*PASSED, HALT], COMPLETE),
    "a completion on a pass from before a halt": ([*PASSED, HALT, RESUME], COMPLETE),
    "a completion after a cancellation": ([*PASSED, CANCEL], COMPLETE),
    "a landing before completion": (PASSED, LAND),
    "not landing, with no reason": ([*PASSED, COMPLETE], but(LAND, moved=False)),
    "a halt after the end": (CANCELLED, HALT),
    "a halt with no reason": ([START], bare(HALT)),
    "a second halt": ([START, HALT], HALT),
    "resuming after the end": (CANCELLED, RESUME),
    "a failure after the end": (CANCELLED, FAIL),
    "a failure with no reason": ([START], bare(FAIL)),
    "a failure whose cause does not hold": ([START], but(FAIL, cause=e.Defeat.DOLLAR_LIMIT)),
    "a cancellation after completion": ([*PASSED, COMPLETE], CANCEL),
}


def loop_after(*history):
    return fold(*history).loops.by_id[ID]


@pytest.mark.parametrize("case", ILLEGAL)
def test_the_fold_refuses_an_illegal_event_and_changes_nothing(case):
    history, event = ILLEGAL[case]
    state = fold(*history)
    before = repr(vars(state.loops))
    with pytest.raises(IllegalEvent):
        fold(event, state=state)
    assert repr(vars(state.loops)) == before


def test_the_same_events_in_their_place_are_legal():
    third_try = [*WORKED, CHECK, *NO_VERDICT * 2, ASK, ANSWER, PASS]
    assert loop_after(*third_try, COMPLETE, LAND).phase is Phase.COMPLETE
    assert loop_after(START, HALT, RESUME, FAIL).phase is Phase.FAILED


def test_a_completion_that_was_not_earned_is_named_as_a_breach_of_the_gate():
    with pytest.raises(IllegalEvent) as refusal:
        fold(*ANSWERED, but(PASS, verdict="fail"), COMPLETE)
    assert refusal.value.rule == "gate"


def failed_iteration(number, tree, fingerprint):
    at = {"iteration": number}
    failed = but(CHECK, **at, passed=0, tree=tree, fingerprint=fingerprint)
    for role in (Role.IMPLEMENTER, Role.FIXER):
        yield from (but(CALL, **at, role=role), but(RETURN, **at, role=role, tree=tree), failed)


@pytest.mark.parametrize(
    ("trees", "failures", "doom"),
    [
        ("11", "aa", None),
        ("234", "abc", None),
        ("111", "abc", e.Defeat.STALLED),
        ("234", "aaa", e.Defeat.STALLED),
        ("23232323", "abababab", None),
        ("232323232", "ababababa", e.Defeat.MAX_ITERATIONS),
    ],
)
def test_a_loop_is_lost_after_three_like_iterations_or_its_last(trees, failures, doom):
    history = [*SURVEYED]
    for number, (tree, failure) in enumerate(zip(trees, failures, strict=True), 1):
        history += failed_iteration(number, tree * 40, failure * 64)
    loop = loop_after(*history)
    assert (loop.doom, loop.step) == (doom, Step.IMPLEMENT)


def test_a_verifier_that_edits_loses_the_loop():
    assert loop_after(*ANSWERED[:-1], but(ANSWER, tree=OTHER)).doom is e.Defeat.VERIFIER_EDITED


@pytest.mark.parametrize(
    ("met", "kept", "passes"), [("a.py", "b.py", True), (" ", "b.py", False), ("a.py", " ", False)]
)
def test_a_pass_has_evidence_for_every_criterion_and_boundary(met, kept, passes):
    questions = [*numbered(Kind.CRITERION, ["it adds"]), *numbered(Kind.NON_GOAL, ["SSO"])]
    verdict = Verdict(
        verdict="pass",
        criteria=[{"id": "AC-1", "status": "pass", "evidence": met}],
        boundaries=[{"id": "NG-1", "violated": "NO", "evidence": kept}],
    )
    assert verdict.passes(questions) is passes
