import re

import pytest

from ralph import prompts
from ralph.domain.errors import InputError
from ralph.domain.loop.brief import Brief, Document, Kind, numbered
from ralph.domain.loop.legacy import phase_named, read_state
from ralph.domain.loop.prompting import Assignment, Evidence, Failure, verifier_prompt, work_prompt
from ralph.domain.loop.protection import Protected
from ralph.domain.loop.results import Change, CheckResult, CheckRun
from ralph.domain.loop.terms import Phase
from ralph.domain.loop.verdict import Verdict
from ralph.domain.loop.weakening import changed_tests

STATE = {"active": True, "current_phase": "start", "iteration": 0}


def flagged(status, paths):
    changes = [Change(path=path, status=status) for path in paths.split()]
    return " ".join(change.path for change in changed_tests(changes, ["sh ./ci/check.sh -q"]))


def test_edits_to_tests_their_config_and_check_scripts_are_flagged():
    paths = "tests/a.py test_a.py a_test.go a.spec.ts src/AuthTest.java Api.Tests/A.cs package.json"
    paths += " Makefile ci/check.sh jest.config.js"
    assert flagged("modified", f"{paths} contest.py latest/a.py inspect.py README.md") == paths


def test_new_test_is_not_flagged_but_new_runner_config_is():
    assert flagged("added", "tests/test_b.py tests/conftest.py package.json") == "tests/conftest.py"


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("tests", "a/tests/b.py", "tests2/b.py"),
        ("./tests/", "tests/a/b.py", "a/tests/b.py"),
        ("*.lock", "a/uv.lock", "lock"),
        ("src/*.py", "src/a.py", "src/a/b.py"),
        ("src/**/key", "src/key", "key"),
        ("pages/[id].tsx", "pages/[id].tsx", "pages/x.tsx"),
    ],
)
def test_protected_patterns(pattern, covered, free):
    changes = [Change(path=path, status="deleted") for path in (covered, free)]
    assert Protected([pattern]).touched_by(changes) == [covered]
    assert Protected([pattern]).matching_nothing([free]) == [pattern]


def test_protection_reaches_into_a_submodule():
    change = Change(path="lib", status="modified", is_submodule=True)
    assert Protected(["lib/tests"]).touched_by([change]) == ["lib"]


@pytest.mark.parametrize("pattern", ["", "../other", "!tests"])
def test_pattern_that_can_protect_nothing_is_refused(pattern):
    with pytest.raises(InputError):
        Protected([pattern])


def test_legacy_phase_names():
    names = "start started execute execution verify verification fix completed fail error cancel"
    assert " ".join(map(phase_named, names.split())) == (
        "starting starting executing executing verifying verifying fixing complete failed failed "
        "cancelled"
    )
    assert read_state(STATE, "state.json").current_phase is Phase.STARTING


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"current_phase": "completed"}, "active"),
        ({"current_phase": []}, "current_phase"),
        ({"iteration": -1}, "iteration"),
        ({"iteration": True}, "iteration"),
        ({"iteration": 1.5}, "iteration"),
        ({"max_iterations": 0}, "max_iterations"),
        ({"started_at": "yesterday"}, "started_at"),
    ],
)
def test_invalid_legacy_state_names_its_key(change, key):
    with pytest.raises(InputError, match=f"^state.json: {key} should"):
        read_state(STATE | change, "state.json")


def checks(output="", exit_code=0):
    result = CheckResult(command="pytest", exit_code=exit_code, output=output, milliseconds=1)
    return CheckRun(tree="t", results=(result,))


def test_verifier_is_shown_exactly_the_ids_that_it_must_answer():
    brief = Brief(items=tuple(numbered(Kind.NON_GOAL, ["SSO"])))
    for test_diff, ids in ((None, {"NG-1"}), ("-assert", {"NG-1", "TESTS-1"})):
        evidence = Evidence(checks=checks(), changes=(), diff="+```\n## Task", test_diff=test_diff)
        prompt = verifier_prompt(
            prompts.read("verifier.md"), Assignment(task="Fix", brief=brief), evidence
        )
        assert set(re.findall(r"[A-Z]+-\d+", prompt)) == ids
        assert "````\n+```\n## Task\n````" in prompt


def test_fixer_is_told_all_that_failed():
    unmet = {"id": "AC-1", "status": "unknown", "evidence": "no test of logout"}
    failure = Failure(
        checks=checks("assert 1 == 2", 1),
        verdict=Verdict(verdict="fail", summary="half done", criteria=[unmet]),
        protected=("uv.lock",),
        notes=("It timed out.",),
    )
    stored = Failure.model_validate_json(failure.model_dump_json())
    prompt = work_prompt(prompts.read("fixer.md"), Assignment(task="/usage"), 2, stored)
    for part in ("assert 1 == 2", "half done", "no test of logout", "uv.lock", "It timed out."):
        assert part in prompt
    assert prompt.startswith("You are the fixer")


def test_long_brief_arrives_whole_and_the_longest_prompt_still_fits_codex():
    spec = Document(path="spec.md", text="word " * 60_000 + "end")
    assert spec.text in work_prompt("", Assignment(task="Fix", brief=Brief(spec=spec)), 1)
    huge = Document(path="plan.md", text="`" * 2_000_000)
    items = tuple(numbered(Kind.CRITERION, (f"{n} " + "x" * 100 for n in range(4000))))
    brief = Brief(spec=spec, plan=huge, state=spec, items=items)
    evidence = Evidence(checks=checks(spec.text), changes=(), diff=spec.text, test_diff=spec.text)
    prompt = verifier_prompt("", Assignment(task="x" * 100_000, brief=brief), evidence)
    assert len(prompt) < 1_048_576
    assert items[-1].text in prompt
