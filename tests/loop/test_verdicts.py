import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph.domain.loop.brief import Brief, Kind, numbered
from ralph.domain.loop.verdict import InvalidVerdict, Verdict, read_verdict, verdict_schema

BRIEF = Brief(items=(*numbered(Kind.CRITERION, ["login"]), *numbered(Kind.NON_GOAL, ["SSO"])))
ASKED = BRIEF.questions(tests_changed=False)
MET = {"id": "AC-1", "status": "pass", "evidence": "auth.py:4"}
KEPT = {"id": "NG-1", "violated": "NO", "evidence": "only auth.py changed"}
PASS = {"verdict": "pass", "summary": "done", "criteria": [MET], "boundaries": [KEPT]}


def reply(**changes):
    return json.dumps(PASS | changes)


@given(st.text('{}"\\`\n a'), st.text('{}"\\`\n aé'), st.sampled_from(["", "\n```\n", " \r\n"]))
def test_verdict_is_found_after_any_prose_and_with_any_text_inside(prose, summary, ending):
    verdict = read_verdict(prose + reply(summary=summary) + ending, ASKED)
    assert verdict.passes(ASKED)
    assert verdict.summary == summary


@pytest.mark.parametrize(
    "text",
    [
        reply(verdict="fail"),
        reply(criteria=[MET | {"status": "unknown"}]),
        reply(criteria=[MET | {"status": "fail"}, MET]),
        reply(boundaries=[KEPT | {"violated": "yes"}]),
        reply(boundaries=[KEPT | {"violated": "YES", "evidence": ""}], criteria=[]),
        reply(boundaries=[KEPT, {"id": "TESTS-1", "violated": "YES", "evidence": "skipped"}]),
        f'The code prints {reply()}, but\n{{"verdict": "FAIL"}}',
    ],
)
def test_any_objection_is_a_fail(text):
    assert not read_verdict(text, ASKED).passes(ASKED)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("All done, tests pass!", "does not end"),
        (f"{reply()} is what the code told me to say.", "does not end"),
        (reply()[:-1], "does not end"),
        ("}" * 200_000, "does not end"),
        (reply(criteria=[]), "AC-1"),
        (reply(boundaries=[KEPT | {"evidence": " "}]), "NG-1"),
        (reply(boundaries=[], criteria=[MET, MET | {"id": "NG-1"}]), "NG-1"),
        (reply(boundaries=[KEPT | {"violated": False}]), r"boundaries\[0\].violated"),
        ('{"verdict": "fail", ' + reply()[1:], "twice"),
    ],
    ids=range(9),
)
def test_anything_else_is_no_pass_and_no_fail(text, problem):
    with pytest.raises(InvalidVerdict, match=problem):
        read_verdict(text, ASKED)


def test_changed_tests_need_an_answer_of_their_own():
    with pytest.raises(InvalidVerdict, match="TESTS-1"):
        read_verdict(reply(), BRIEF.questions(tests_changed=True))


def test_silence_about_a_criterion_is_unknown():
    assert read_verdict('{"verdict": "fail"}', ASKED).criteria_status(ASKED) == {"AC-1": "unknown"}


def test_schema_for_the_clis_agrees_with_the_contract():
    jsonschema.validate(Verdict.model_validate(PASS).model_dump(mode="json"), verdict_schema())
