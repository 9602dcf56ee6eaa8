import pytest

from ralph.domain.dispatch.calls import Rejected
from ralph.domain.dispatch.evidence import Sources, fold
from ralph.domain.dispatch.replies import MAX_REPLY_VALUES, read_verdict
from ralph.domain.dispatch.terms import Defect
from support.campaigns import verdict


def test_a_reply_is_read_up_to_the_limit_of_values_and_refused_past_it():
    read_verdict(verdict(minor=["a"] * (MAX_REPLY_VALUES - 4)))
    with pytest.raises(Rejected, match="over 30,000 values") as raised:
        read_verdict(verdict(minor=["a"] * (MAX_REPLY_VALUES - 3)))
    assert raised.value.defect is Defect.REPLY_TOO_LARGE


def test_a_thousand_quotes_of_a_megabyte_are_checked_and_more_are_refused():
    sources = Sources([("file:a", "one two three " * 71_428)])
    for _ in range(1_001):
        sources.check(["file:a"], "one two three", "here")
    with pytest.raises(Rejected, match="give fewer"):
        sources.check(["file:a"], "one two three", "here")


def test_a_pile_of_accents_is_folded_without_sorting_it_whole():
    folded = fold("x" + "\u0301\u0316" * 5_000)
    assert "\u0301" in folded[:1_000]
    assert len(folded) == 10_001
