"""The thresholds and caps at their exact bounds, and where each sends a job."""

import pytest

from ralph.domain.dispatch import routing
from ralph.domain.dispatch.budget import Account, Cap, Limits, Spend
from ralph.domain.dispatch.calls import CallFailed, Rejected, Reply
from ralph.domain.dispatch.evidence import Sources
from ralph.domain.dispatch.policy import Policy
from ralph.domain.dispatch.replies import Result, read_verdict, screen
from ralph.domain.dispatch.terms import Defect, Failure, Tier
from support import dispatch_events as d
from support.campaigns import verdict
from support.folds import fold

ONE_ATTEMPT = d.policy(max_attempts=1)


@pytest.mark.parametrize(
    ("word", "risk", "critical_issues", "accepted"),
    [
        ("PASS", 0.29, 0, True),
        ("PASS", 0.3, 0, False),
        ("CONDITIONAL_PASS", 0.49, 0, True),
        ("CONDITIONAL_PASS", 0.5, 0, False),
        ("CONDITIONAL_PASS", 0, 1, False),
        ("FAIL", 0, 0, False),
    ],
)
def test_the_gate_accepts_only_below_its_risk(word, risk, critical_issues, accepted):
    assert Policy().accepts(word, risk, critical_issues) is accepted


def test_the_confidence_floor_itself_is_confident():
    assert [*map(Policy().is_confident, (0.69, 0.7))] == [False, True]


@pytest.mark.parametrize(
    ("spend", "cap"),
    [
        (Spend(1, 1, 1), None),
        (Spend(2, 1, 1), Cap.CALLS),
        (Spend(1, 2, 1), Cap.INPUT_CHARS),
        (Spend(1, 1, 2), Cap.DOLLARS),
        (Spend(1, 1, None), Cap.DOLLARS),
    ],
)
def test_a_cap_may_be_reached_but_not_passed(spend, cap):
    limits = Limits(max_calls=3, max_input_chars=3, max_nanousd=3)
    used = Account(limits, calls=2, input_chars=2, spent_nanousd=1, held_nanousd=1)
    assert used.obstacle(spend) is cap
    assert Account(Limits()).obstacle(spend) is None


def status_after(history, decide, *arguments, **options):
    state = fold(*history)
    job = state.campaign.jobs[1]
    fold(*decide(state.campaign, job, *arguments, **options), state=state)
    return f"{job.status} {job.next_tier.name}"


@pytest.mark.parametrize(
    ("history", "confidence", "status"),
    [
        (d.ANSWERED, 0.7, "committed T1"),
        (d.DRAFTED, 0.7, "awaiting_review T3"),
        (d.ANSWERED, 0.69, "pending T2"),
        ([*d.ANSWERED, ONE_ATTEMPT], 0.69, "needs_human T1"),
        ([*d.ANSWERED, d.ESCALATE, *d.call(Tier.T2)], 0.69, "needs_human T2"),
        ([*d.DRAFTED, ONE_ATTEMPT], 0.69, "awaiting_review T3"),
    ],
)
def test_a_doubtful_result_escalates_once_and_never_commits_unreviewed(history, confidence, status):
    assert status_after(history, routing.on_result, Result(b"{}", confidence), {}) == status


@pytest.mark.parametrize(
    ("reply", "max_reworks", "status"),
    [
        (verdict(), 0, "committed T1"),
        (verdict(risk=0.3), 1, "superseded T1"),
        (verdict(risk=0.3), 0, "needs_human T1"),
    ],
)
def test_a_refused_result_is_reworked_up_to_the_cap(reply, max_reworks, status):
    history = [*d.JUDGED, d.policy(max_reworks=max_reworks)]
    assert status_after(history, routing.on_review, read_verdict(reply), {}) == status


def test_a_job_is_tried_again_only_while_it_has_an_attempt():
    rejection = Rejected(Defect.INVALID_JSON, "not JSON")
    assert status_after(d.REJECTED, routing.on_rejection, rejection, {}) == "pending T2"
    last = [*d.REJECTED, ONE_ATTEMPT]
    assert status_after(last, routing.on_rejection, rejection, {}) == "needs_human T1"
    assert status_after([*d.CALLING, d.DEATH], routing.if_exhausted) == "pending T1"
    last = [*d.CALLING, d.DEATH, ONE_ATTEMPT]
    assert status_after(last, routing.if_exhausted) == "needs_human T1"


@pytest.mark.parametrize(
    ("failure", "halted", "status"),
    [
        (Failure.REQUEST_REFUSED, False, "needs_human T1"),
        (Failure.REQUEST_REFUSED, True, "pending T1"),
        (Failure.TIMEOUT, False, "pending T1"),
    ],
)
def test_a_job_is_parked_for_its_own_refusal_only(failure, halted, status):
    history = [*d.CALLING, d.finish(d.Outcome.FAILED)]
    failed = CallFailed(failure, "no reply")
    assert status_after(history, routing.on_failure, failed, halted=halted) == status


def test_a_reply_that_the_server_cut_is_rejected_even_if_it_parses():
    assert screen(Reply(verdict()))[1] is None
    assert screen(Reply(verdict(), defect=Defect.TRUNCATED))[1].defect is Defect.TRUNCATED


@pytest.mark.parametrize(
    ("quote", "defect"),
    [
        ("It has about", None),
        ("internationally renowned", Defect.QUOTE_TOO_SHORT),
        ("It has about 40", Defect.QUOTE_NOT_FOUND),
    ],
)
def test_a_quote_has_three_words_and_twelve_characters_and_ends_with_a_word(quote, defect):
    sources = Sources([("url", "It has about 400 internationally renowned staff.")])
    try:
        found = sources.check(["url"], quote, "claim")
    except Rejected as rejection:
        found = rejection.defect
    assert found is defect
