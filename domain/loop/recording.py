"""From what was observed to the events that record it. Audit derives them again, and compares."""

import hmac
import re
from collections.abc import Iterable, Sequence
from hashlib import sha256

from ..wording import some_of
from . import events as e
from .brief import Kind
from .contents import Charter, Inspection, Judgement
from .protection import Protected
from .results import AgentResult, Change, CheckResult, CheckRun
from .state import Loop
from .terms import Outcome, work_tree_id
from .verdict import InvalidVerdict, read_verdict
from .weakening import changed_tests

_SUMMARY_CHARS = 1_000
# What differs between two runs of one failure: durations, clock times, addresses, scratch paths.
_NOISE = re.compile(
    r"\b\d+(\.\d+)? ?(s|ms|µs|us|ns|secs?|seconds?)\b|\b\d+:\d\d:\d\d(\.\d+)?"
    r"|\b0x[0-9a-f]+|/(tmp|var/folders)/\S+|duration_ms:? [\d.]+"
)


def started(loop: str, charter: Charter, limits: e.LoopLimits) -> e.LoopStarted:
    items = charter.assignment.brief.items
    criteria = sum(item.kind is Kind.CRITERION for item in items)
    return e.LoopStarted(
        loop=loop,
        work_tree=work_tree_id(charter.root),
        tree=charter.baseline.tree,
        head=charter.baseline.head,
        agent=charter.agent.name,
        verifier=charter.verifier.name,
        limits=limits,
        checks=len(charter.check_names),
        criteria=criteria,
        boundaries=len(items) - criteria,
        fidelity="reduced" if charter.fidelity_gaps else "full",
    )


def inspect(
    charter: Charter,
    checks: CheckRun,
    changes: Sequence[Change],
    own: Sequence[Change],
    standing: Judgement | None,
) -> Inspection:
    """`changes` are all since the start, and `own` are those that are not the user's.

    `standing` is the verdict on this tree, if no further verifier is to be asked.
    """
    # The checks run the agent's code, which can leave a file that steers their runner.
    made = changed_tests((Change(path=path, status="added") for path in checks.by_products), ())
    protected = Protected(charter.assignment.protect).touched_by([*own, *made])
    faults = [_fault(result) for result in checks.results if not result.passed]
    if protected:
        faults.insert(0, f"protected paths changed: {some_of(protected, len(protected))}")
    if unsettled := checks.unsettled:
        faults.append(f"the checks keep rewriting {some_of(unsettled, len(unsettled))}")
    if standing := None if faults else standing:
        faults.append(f"verifiers have failed these very files twice: {standing.summary}")
    flaky = [result.command for result in checks.results if result.flaky]
    passed = "every check passed" if checks.results else "there is no check to run"
    summary = "; ".join(faults) or passed + (
        f" (flaky: {some_of(flaky, len(flaky))})" if flaky else ""
    )
    return Inspection(
        summary=summary[:_SUMMARY_CHARS],
        checks=checks,
        protected=tuple(protected),
        changed_tests=tuple(changed_tests([*changes, *made], charter.assignment.checks)),
        standing=standing,
    )


def checked(loop: Loop, charter: Charter, inspection: Inspection) -> e.LoopChecked:
    run = inspection.checks
    failures = [f"{r.command} {r.exit_code} {r.output}" for r in run.results if not r.passed]
    return e.LoopChecked(
        loop=loop.id,
        iteration=loop.iteration,
        tree=run.tree,
        passed=sum(result.passed for result in run.results),
        flaky=sum(result.flaky for result in run.results),
        cannot_start=sum(result.cannot_start for result in run.results),
        unsettled=len(run.unsettled),
        protected=len(inspection.protected),
        tests_changed=bool(inspection.changed_tests),
        fingerprint=_fingerprint(charter, [*failures, *inspection.protected, *run.unsettled]),
    )


def judge(loop: Loop, charter: Charter, result: AgentResult) -> tuple[e.LoopJudged, Judgement]:
    """`result` is the verifier's, on the tree that was last checked."""
    assert loop.checked
    questions = charter.assignment.brief.questions(tests_changed=loop.checked.tests_changed)
    try:
        if result.outcome is not Outcome.FINISHED:
            raise InvalidVerdict(f"the verifier did not finish: {result.detail}")
        verdict = read_verdict(result.reply, questions)
    except InvalidVerdict as error:
        judgement = Judgement(summary=str(error), verdict=None, criteria={}, violations=())
        good: list[Kind] = []
    else:
        judgement = Judgement(
            summary=verdict.summary[:_SUMMARY_CHARS],
            verdict=verdict,
            criteria=verdict.criteria_status(questions),
            violations=tuple(f"{each.id}: {each.evidence}" for each in verdict.violations),
        )
        objections = {each.id for each in verdict.unmet} | {each.id for each in verdict.violations}
        bad = objections.union(verdict.unanswered(questions))
        good = [item.kind for item in questions if item.id not in bad]
    said = judgement.verdict
    event = e.LoopJudged(
        loop=loop.id,
        iteration=loop.iteration,
        tree=loop.checked.tree,
        verdict="invalid" if said is None else "pass" if said.passes(questions) else "fail",
        criteria_met=good.count(Kind.CRITERION),
        boundaries_kept=len(good) - good.count(Kind.CRITERION),
        fingerprint=_fingerprint(charter, [judgement.model_dump_json()]),
    )
    return event, judgement


def _fault(result: CheckResult) -> str:
    last_line = result.output.strip().rpartition("\n")[2].strip()[-200:]
    return f"`{result.command}` {result.ending}" + (f": {last_line}" if last_line else "")


def _fingerprint(charter: Charter, parts: Iterable[str]) -> str:
    """Keyed from the charter, so that after a redaction it confirms no guess at the text."""
    text = _NOISE.sub("", "\0".join(parts))
    return hmac.new(charter.marker.encode(), text.encode(), sha256).hexdigest()
