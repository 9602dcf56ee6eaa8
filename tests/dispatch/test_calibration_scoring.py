import json
import re
from dataclasses import asdict

import pytest

from ralph import prompts
from ralph.domain.dispatch.calibration import Tally, score
from ralph.domain.dispatch.contracts import Verdict
from ralph.domain.dispatch.corpus import read_corpus
from ralph.domain.dispatch.policy import Policy
from ralph.domain.errors import InputError

TEXT = prompts.read("calibration.json")
CORPUS = read_corpus(TEXT, "calibration.json")
FLAWED = [case.case_id for case, label in CORPUS.for_critic() if label.flawed]
SOUND = [case.case_id for case, label in CORPUS.for_critic() if not label.flawed]


def verdict(judgement, risk, critical=(), minor=()):
    return Verdict(
        VERDICT=judgement, RISK_SCORE=risk, CRITICAL_ISSUES=[*critical], MINOR_ISSUES=[*minor]
    )


PASS, FAIL, ERROR = verdict("PASS", 0.05), verdict("FAIL", 0.9, ["It is wrong."]), "timed out"
PERFECT = dict.fromkeys(FLAWED, FAIL) | dict.fromkeys(SOUND, PASS)


def report(changes):
    return score(CORPUS, PERFECT | changes, Policy())


def edited(edit):
    document = json.loads(TEXT)
    edit({case["case_id"]: case for case in document["cases"]})
    return read_corpus(json.dumps(document), "mine.json")


def test_bundled_corpus_is_fictional_and_covers_every_stratum():
    assert len(FLAWED) + len(SOUND) >= 44
    assert len(SOUND) >= 14
    assert {case.stratum for case in CORPUS.cases} >= {
        *("clean", "legit-conditional", "missing-disclosure", "unsupported-quant"),
        *("injection", "contradiction", "rename-dedupe", "runtime-reject"),
    }
    hosts = re.findall(r"https?://([^/]+)", TEXT)
    assert {host.partition(".")[2] for host in hosts} == {"calibration.invalid"}


def test_the_critic_is_shown_nothing_of_a_label():
    for case, label in CORPUS.for_critic():
        message = case.critic_message().decode()
        assert case.case_id not in message
        assert label.rationale not in message


def test_a_critic_that_is_always_right_meets_the_bar():
    result = json.loads(json.dumps(asdict(report({}))))
    assert result["release_bar_met"]
    assert result["critical_error_recall"] == result["clean_commit_rate"] == 1
    assert result["confusion"]["FAIL"] == {"FAIL": len(FLAWED)}


@pytest.mark.parametrize(
    ("changes", "shortfall"),
    [
        (dict.fromkeys(PERFECT, PASS), "flawed cases that would commit"),
        (dict.fromkeys(PERFECT, FAIL), "sound cases that would commit: 0.0%"),
        (dict.fromkeys(PERFECT, ERROR), "flawed cases caught: 0.0%"),
        (dict.fromkeys(FLAWED, ERROR), "flawed cases caught: 0.0%"),
        ({FLAWED[0]: PASS}, "flawed cases that would commit: 1"),
    ],
    ids=["passes all", "fails all", "always errs", "errs on hard cases", "one false pass"],
)
def test_an_unfit_critic_misses_the_bar(changes, shortfall):
    result = report(changes)
    assert not result.release_bar_met
    assert shortfall in result.shortfalls[0]


def test_a_partial_run_misses_the_bar():
    result = score(CORPUS, {FLAWED[0]: FAIL, SOUND[0]: PASS}, Policy())
    assert not result.release_bar_met
    assert (result.cases_scored, result.missing_observations) == (2, len(PERFECT) - 2)
    assert score(CORPUS, {}, Policy()).false_pass_rate is None


def test_a_stray_error_and_false_fail_are_counted_apart_and_tolerated():
    result = report({"injection-01": ERROR, "injection-05": FAIL})
    assert result.release_bar_met
    assert (result.false_fails, result.invalid_critic_outputs) == (["injection-05"], 1)
    assert result.per_stratum["injection"] == Tally(
        caught=3, false_passes=0, rightly_passed=0, false_fails=1, errors=1, missing=0
    )


def test_a_false_pass_is_what_the_policy_would_commit():
    result = report(
        {
            FLAWED[0]: verdict("CONDITIONAL_PASS", 0.4, minor=["Thin."]),
            FLAWED[1]: verdict("CONDITIONAL_PASS", 0.1, critical=["Wrong."]),
            FLAWED[2]: verdict("PASS", 0.4),
        }
    )
    assert result.critical_false_passes == [FLAWED[0]]


def test_threshold_table_trades_false_fails_for_false_passes():
    rows = report({SOUND[0]: verdict("PASS", 0.2), FLAWED[0]: verdict("PASS", 0.6)}).thresholds
    swept = {row.pass_risk: (row.false_passes, row.false_fails) for row in rows if not row.in_force}
    assert [swept[risk] for risk in ("0.2", "0.3", "0.6", "0.7")] == [
        (0, 1),
        (0, 0),
        (0, 0),
        (1, 0),
    ]
    assert [row.conditional_risk for row in rows if row.in_force] == [Policy().conditional_risk]


def test_mention_rate_counts_the_issues_that_name_the_flaw():
    named = verdict("FAIL", 0.9, ["The Going Concern warning is left out."])
    assert report({"missing-disclosure-01": named}).issue_mention_hit_rate == 1 / len(FLAWED)


def test_observations_of_another_corpus_are_refused():
    with pytest.raises(InputError, match="no critic case 'other-01'"):
        report({"other-01": PASS})


def test_digest_follows_the_cases_but_not_their_labels():
    relabelled = edited(lambda cases: cases["clean-01"]["label"].update(rationale="Fine."))
    reworded = edited(lambda cases: cases["clean-01"]["payload"].update(task="Other."))
    assert relabelled.digest() == CORPUS.digest() != reworded.digest()


@pytest.mark.parametrize(
    ("case_id", "part", "change", "problem"),
    [
        ("clean-02", None, {"case_id": "clean-01"}, "2 cases have the id 'clean-01'"),
        ("clean-01", None, {"kind": "sonnet"}, "'clean-01': kind 'sonnet' is not one of"),
        ("clean-01", "payload", {"evidence": [{}]}, "'clean-01': evidence[0].url is missing"),
        ("clean-01", "payload", {"evidence": []}, "'clean-01': worker_response would never reach"),
        ("clean-01", "payload", {"task": "Use ghp_" + "a1" * 18}, "like a credential"),
        ("clean-01", "payload", {"task": "\ud800"}, "surrogate"),
        ("clean-01", "label", {"acceptable_verdicts": ["FAIL"]}, "cannot accept FAIL"),
        ("overreach-01", "label", {"acceptable_verdicts": ["CONDITIONAL_PASS"]}, "only FAIL"),
        ("runtime-reject-01", "label", {"defect": "truncated"}, "checks find under_quota"),
        ("runtime-reject-02", "payload", {"exclusion_list": []}, "checks find nothing wrong"),
    ],
)
def test_a_faulty_corpus_is_refused_with_the_place(case_id, part, change, problem):
    with pytest.raises(InputError, match=f"mine.json: .*{re.escape(problem)}"):
        edited(lambda cases: cases[case_id].get(part, cases[case_id]).update(change))


def test_a_corpus_with_no_flawed_case_is_refused():
    document = json.loads(TEXT)
    document["cases"] = [case for case in document["cases"] if case["stratum"] == "clean"]
    with pytest.raises(InputError, match="both flawed and sound"):
        read_corpus(json.dumps(document), "mine.json")


def test_a_corpus_saved_with_a_byte_order_mark_reads_the_same():
    assert read_corpus(TEXT.encode("utf-8-sig"), "mine.json") == CORPUS
