"""`calibrate`."""

from dataclasses import astuple
from typing import TYPE_CHECKING

from ...domain.wording import count_of
from .parts import console, dollars, facts, heading, say, table, text

if TYPE_CHECKING:
    from ...application.dispatch.calibrating import Calibration
    from ...domain.dispatch.calibration import CaseScore

_MISTAKES_SHOWN = 15


def report(result: Calibration) -> None:
    console.print(facts(_summary(result)))
    if result.cases_scored:
        _strata(result)
        _thresholds(result)
    _mistakes(result)
    console.print()
    if result.release_bar_met:
        say(text("The critic meets the release bar.", "bold green"))
    else:
        say(text("The critic misses the release bar:", "bold red"))
        for shortfall in result.shortfalls:
            say("  ", shortfall)


def _summary(result: Calibration) -> list[tuple[str, object]]:
    answers = (
        f"{count_of(result.cases_scored, 'verdict')}, "
        f"{count_of(result.invalid_critic_outputs, 'error')}, "
        f"{result.missing_observations:,} not asked"
    )
    cost = "price unknown" if result.unpriced_calls else dollars(result.usd_spent)
    if float(result.usd_held):
        cost += f", and up to {dollars(result.usd_held)} that was never reported"
    return [
        ("Critic", result.provenance.critic_model),
        ("Cases", answers),
        ("Flawed work caught", _percent(result.critical_error_recall)),
        ("Sound work passed", _percent(result.clean_commit_rate)),
        ("Flaw named", _percent(result.issue_mention_hit_rate)),
        ("Used", f"{count_of(result.calls_used, 'call')}, {cost}" if result.calls_used else None),
    ]


def _strata(result: Calibration) -> None:
    heading("By stratum")
    counts = (">Caught", ">False pass", ">Passed", ">False fail", ">Error", ">Not asked")
    rows = (
        (stratum, *(count or text("-", "dim") for count in astuple(tally)))
        for stratum, tally in result.per_stratum.items()
    )
    console.print(table(("Stratum", *counts), rows))


def _thresholds(result: Calibration) -> None:
    heading("The same verdicts under other risk thresholds")
    headers = (">pass_risk", ">conditional_risk", ">False passes", ">False fails", "")
    rows = (
        (row.pass_risk, row.conditional_risk, row.false_passes, row.false_fails, mark)
        for row in result.thresholds
        for mark in [text("in force" * row.in_force, "bold")]
    )
    console.print(table(headers, rows))


def _mistakes(result: Calibration) -> None:
    wrong = [case for case in result.per_case if case.error or case.would_commit == case.flawed]
    wrong.sort(key=lambda case: not case.would_commit)
    if wrong:
        heading("Mistakes")
        console.print(facts((case.case_id, _mistake(case)) for case in wrong[:_MISTAKES_SHOWN]))
    if len(wrong) > _MISTAKES_SHOWN:
        say(f"And {len(wrong) - _MISTAKES_SHOWN:,} more; --json lists every case.")


def _mistake(case: CaseScore) -> object:
    if case.error:
        return case.error[:200]
    said = f"{case.observed_verdict} at risk {case.observed_risk}"
    return text(f"false pass: {said}", "red") if case.flawed else f"false fail: {said}"


def _percent(rate: float | None) -> str | None:
    return None if rate is None else f"{rate:.0%}"
