"""`calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...domain.dispatch.terms import Ending
from ..exits import Exit
from ..options import provider_options
from ..output import tell
from ..session import Session, example, with_session

if TYPE_CHECKING:
    from ...application.dispatch.critic_trial import TrialProgress

_CUT_SHORT = {
    Ending.BUDGET: Exit.WORK_LEFT,
    Ending.HALTED: Exit.HALTED,
    Ending.INTERRUPTED: Exit.INTERRUPTED,
}


@click.command(
    epilog=example(
        "ralph calibrate --provider anthropic --max-usd 3 --out critic.json",
        "ralph calibrate --observations critic.json",
    )
)
@provider_options
@click.option("--corpus", type=Path, metavar="FILE", help="Your own cases. [default: bundled]")
@click.option("--out", type=Path, metavar="FILE", help="Save the critic's answers in a new file.")
@click.option("--observations", type=Path, metavar="FILE", help="Score saved answers; no call.")
@click.option("--limit", type=int, metavar="N", help="Ask only N cases, which misses the bar.")
@click.option("--concurrency", type=int, metavar="N", help="Calls at a time. [default: 4]")
@click.option("--max-calls", type=int, metavar="N", help="[default: three a case, and ten more]")
@click.option("--max-usd", metavar="DOLLARS", help="Each call's worst case is reserved first.")
@click.option("--timeout", type=float, metavar="S", help="For one whole call. [default: 180]")
@click.option("--patience", type=float, metavar="S", help="With an outage. [default: 60]")
@with_session
def calibrate(
    session: Session, corpus: Path | None, observations: Path | None, **options: Any
) -> Exit:
    """Measure the critic on work whose flaws are known.

    It calls the T3 model alone, outside the campaign's budget, and writes nothing to the ledger.
    """
    from ...application.dispatch import calibrating

    if observations is None:
        result = calibrating.calibrate(session.ledger, corpus=corpus, on_progress=_Log(), **options)
    elif given := [name for name, value in options.items() if value is not None]:
        flag = given[0].replace("_", "-")
        raise click.UsageError(f"--observations makes no call, so it takes no --{flag}")
    else:
        result = calibrating.score_observations(session.ledger, observations, corpus=corpus)
    session.show(result, "calibration.report")
    if not result.prompt_is_current:
        tell("warning: the critic's prompt, or a threshold in it, has changed since it answered")
    if result.ending in _CUT_SHORT:
        tell(f"{'error: ' * (result.ending is Ending.HALTED)}{result.stop_reason}")
        return _CUT_SHORT[result.ending]
    return Exit.DONE if result.release_bar_met else Exit.CHECK_FAILED


class _Log:
    """A line on stderr for each tenth of the cases, and for each new trouble."""

    def __init__(self) -> None:
        self._tenths = 0
        self._note: str | None = None

    def __call__(self, progress: TrialProgress) -> None:
        tenths = 10 * progress.observed // progress.cases
        if tenths > self._tenths:
            tell(f"{progress.observed:,} of {progress.cases:,} cases")
        if progress.note and progress.note != self._note:
            tell(progress.note)
        self._tenths, self._note = tenths, progress.note
