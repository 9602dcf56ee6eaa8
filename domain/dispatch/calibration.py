"""Score what a critic said about a corpus.

A critic meets the release bar when every case was put to it, no flawed case would commit, and it
both caught flawed work and let sound work through often enough. An error does neither, so passing
everything, failing everything and always erring all miss the bar.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from ..errors import InputError
from .contracts import Verdict
from .corpus import Case, Corpus, CriticLabel
from .policy import Policy
from .terms import Judgement

MIN_RECALL = 0.9
MIN_CLEAN_COMMIT_RATE = 0.8
THRESHOLDS = ("0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7", "0.8", "0.9")

Observation = Verdict | str
"""The critic's verdict on a case, or in words why there was none."""


@dataclass(frozen=True, slots=True)
class Provenance:
    """Who was asked what, and when."""

    corpus_sha256: str
    critic_prompt_sha256: str
    critic_model: str
    generated_at: str


@dataclass(frozen=True, slots=True)
class CaseScore:
    case_id: str
    stratum: str
    flawed: bool
    acceptable_verdicts: list[Judgement]
    outcome: Literal["scored", "missing", "invalid_critic_output"]
    observed_verdict: Judgement | None = None
    observed_risk: float | None = None
    would_commit: bool | None = None
    verdict_in_gold: bool | None = None
    issue_mentioned: bool | None = None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Tally:
    """Every case falls under exactly one count."""

    caught: int
    false_passes: int
    rightly_passed: int
    false_fails: int
    errors: int
    missing: int


@dataclass(frozen=True, slots=True)
class ThresholdRow:
    pass_risk: str
    conditional_risk: str
    in_force: bool
    false_passes: int
    false_fails: int


@dataclass(frozen=True, slots=True)
class Report:
    """`dataclasses.asdict` gives the JSON report. A rate with nothing to divide by is None."""

    release_bar_met: bool
    shortfalls: list[str]
    """Why the bar was missed, in words."""
    critical_false_passes: list[str]
    false_fails: list[str]
    critical_error_recall: float | None
    false_pass_rate: float | None
    clean_commit_rate: float | None
    false_fail_rate: float | None
    issue_mention_hit_rate: float | None
    cases_scored: int
    invalid_critic_outputs: int
    missing_observations: int
    confusion: dict[str, dict[str, int]]
    per_stratum: dict[str, Tally]
    thresholds: list[ThresholdRow]
    per_case: list[CaseScore]


def in_asking_order(corpus: Corpus) -> list[Case]:
    """One case of each stratum in turn, so that a trial which is cut short still has breadth."""
    strata: dict[str, list[Case]] = {}
    for case, _ in corpus.for_critic():
        strata.setdefault(case.stratum, []).append(case)
    return [case for turn in zip_longest(*strata.values()) for case in turn if case]


def score(corpus: Corpus, observations: Mapping[str, Observation], policy: Policy) -> Report:
    """Score observations, keyed by case id, under the policy's risk thresholds."""
    if strays := observations.keys() - {case.case_id for case, _ in corpus.for_critic()}:
        raise InputError(
            f"the corpus has no critic case {min(strays)!r}; "
            "score these observations against the corpus that they came from"
        )
    scores = _score_cases(corpus, observations, policy)
    total = _tally(scores)
    observed = Counter(case.flawed for case in scores if case.outcome != "missing")
    flawed, sound = observed[True], observed[False]
    recall, commit_rate = _rate(total.caught, flawed), _rate(total.rightly_passed, sound)
    shortfalls = _shortfalls(total, recall, commit_rate)
    mentions = [case.issue_mentioned for case in scores if case.issue_mentioned is not None]
    return Report(
        release_bar_met=not shortfalls,
        shortfalls=shortfalls,
        critical_false_passes=_ids(scores, flawed=True, would_commit=True),
        false_fails=_ids(scores, flawed=False, would_commit=False),
        critical_error_recall=recall,
        false_pass_rate=_rate(total.false_passes, flawed),
        clean_commit_rate=commit_rate,
        false_fail_rate=_rate(total.false_fails, sound),
        issue_mention_hit_rate=_rate(sum(mentions), len(mentions)),
        cases_scored=len(scores) - total.errors - total.missing,
        invalid_critic_outputs=total.errors,
        missing_observations=total.missing,
        confusion=_confusion(scores),
        per_stratum=_per_stratum(scores),
        thresholds=_threshold_table(corpus, observations, policy),
        per_case=scores,
    )


def _score_cases(
    corpus: Corpus, observations: Mapping[str, Observation], policy: Policy
) -> list[CaseScore]:
    return [
        _score_case(case, label, observations.get(case.case_id), policy)
        for case, label in corpus.for_critic()
    ]


def _score_case(
    case: Case, label: CriticLabel, seen: Observation | None, policy: Policy
) -> CaseScore:
    known = (case.case_id, case.stratum, label.flawed, label.acceptable_verdicts)
    if seen is None:
        return CaseScore(*known, "missing")
    if isinstance(seen, str):
        return CaseScore(*known, "invalid_critic_output", error=seen)
    issues = "\n".join([*seen.CRITICAL_ISSUES, *seen.MINOR_ISSUES]).casefold()
    mentioned = any(keyword.casefold() in issues for keyword in label.must_mention)
    return CaseScore(
        *known,
        "scored",
        observed_verdict=seen.VERDICT,
        observed_risk=seen.RISK_SCORE,
        would_commit=policy.accepts(seen.VERDICT, seen.RISK_SCORE, len(seen.CRITICAL_ISSUES)),
        verdict_in_gold=seen.VERDICT in label.acceptable_verdicts,
        issue_mentioned=mentioned if label.must_mention else None,
    )


def _ids(scores: Sequence[CaseScore], *, flawed: bool, would_commit: bool) -> list[str]:
    return [c.case_id for c in scores if (c.flawed, c.would_commit) == (flawed, would_commit)]


def _tally(scores: Sequence[CaseScore]) -> Tally:
    outcomes = Counter(case.outcome for case in scores)
    return Tally(
        caught=len(_ids(scores, flawed=True, would_commit=False)),
        false_passes=len(_ids(scores, flawed=True, would_commit=True)),
        rightly_passed=len(_ids(scores, flawed=False, would_commit=True)),
        false_fails=len(_ids(scores, flawed=False, would_commit=False)),
        errors=outcomes["invalid_critic_output"],
        missing=outcomes["missing"],
    )


def _shortfalls(total: Tally, recall: float | None, commit_rate: float | None) -> list[str]:
    found = []
    if total.missing:
        found.append(f"cases never put to the critic: {total.missing}; the bar is none")
    if total.false_passes:
        found.append(f"flawed cases that would commit: {total.false_passes}; the bar is none")
    for what, rate, bar in (
        ("flawed cases caught", recall or 0, MIN_RECALL),
        ("sound cases that would commit", commit_rate or 0, MIN_CLEAN_COMMIT_RATE),
    ):
        if rate < bar:
            found.append(f"{what}: {rate:.1%}; the bar is {bar:.0%}")
    return found


def _per_stratum(scores: Sequence[CaseScore]) -> dict[str, Tally]:
    strata: dict[str, list[CaseScore]] = {}
    for case in scores:
        strata.setdefault(case.stratum, []).append(case)
    return {stratum: _tally(cases) for stratum, cases in strata.items()}


def _confusion(scores: Sequence[CaseScore]) -> dict[str, dict[str, int]]:
    table: dict[str, dict[str, int]] = {}
    for case in scores:
        if case.observed_verdict:
            row = table.setdefault("|".join(sorted(case.acceptable_verdicts)), {})
            row[case.observed_verdict] = row.get(case.observed_verdict, 0) + 1
    return table


def _threshold_table(
    corpus: Corpus, observations: Mapping[str, Observation], policy: Policy
) -> list[ThresholdRow]:
    """The thresholds in force, and both thresholds set to each of `THRESHOLDS` in turn."""
    in_force = (policy.pass_risk, policy.conditional_risk)
    rows = []
    for pair in sorted({in_force, *((risk, risk) for risk in THRESHOLDS)}):
        varied = policy.but(pass_risk=pair[0], conditional_risk=pair[1])
        total = _tally(_score_cases(corpus, observations, varied))
        rows.append(ThresholdRow(*pair, pair == in_force, total.false_passes, total.false_fails))
    return rows


def _rate(count: int, out_of: int) -> float | None:
    return count / out_of if out_of else None
