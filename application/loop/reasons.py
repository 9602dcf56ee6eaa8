"""The words for why a loop halted or failed."""

from ...domain.loop.contents import Inspection, Judgement
from ...domain.loop.events import Defeat, Halt, LoopJudged
from ...domain.loop.state import STALL_ITERATIONS, VERDICT_TRIES, Loop
from ...domain.money import to_dollars
from ...domain.wording import some_of
from .journal import Journal


def why_halted(journal: Journal, cause: Halt) -> str:
    if cause is Halt.NO_VERDICT:
        assert journal.loop.judged
        problem = Judgement.read(journal.body(journal.loop.judged)).summary
        return f"the verifier gave no valid verdict in {VERDICT_TRIES} tries: {problem}"
    result = journal.last_report().result
    if cause is Halt.USAGE_CAP:
        return f"waiting for the agent would outlast the wall limit: {result.detail}"
    return f"the agent cannot go on ({result.outcome}): {result.detail}"


def why_failed(journal: Journal, cause: Defeat) -> str:
    reason, last = _cause_in_words(journal.loop, cause), journal.loop.last_finding
    if cause is Defeat.VERIFIER_EDITED:
        paths = [change.path for change in journal.last_report().changes]
        return f"{reason}. Changed: {some_of(paths, len(paths))}"
    if isinstance(last, LoopJudged):
        return f"{reason}. Last verdict: {Judgement.read(journal.body(last)).summary}"
    if last:
        return f"{reason}. Last checks: {Inspection.read(journal.body(last)).summary}"
    return reason


def _cause_in_words(loop: Loop, cause: Defeat) -> str:
    limits = loop.limits
    how = "changed nothing" if loop.idle_iterations >= STALL_ITERATIONS else "failed the same way"
    return {
        Defeat.MAX_ITERATIONS: f"it reached max iterations ({limits.max_iterations})",
        Defeat.STALLED: f"it stalled: {STALL_ITERATIONS} iterations in a row {how}",
        Defeat.WALL_LIMIT: f"it reached the wall limit of {limits.max_wall_ms / 1000:g} seconds",
        Defeat.DOLLAR_LIMIT: f"it reached the limit of ${to_dollars(limits.max_nanousd or 0)}",
        Defeat.VERIFIER_EDITED: "files changed while the verifier ran, so its verdict is void",
        Defeat.CHECK_CANNOT_START: "a check cannot start, so no agent was run",
    }[cause]
