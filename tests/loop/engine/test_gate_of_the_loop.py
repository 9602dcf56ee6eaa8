"""What completes a loop, and all that must not."""

import json

import pytest

from support.commands import ralph
from support.loops import (
    BRIEF_STATE,
    FIX,
    ONLY_THE_FIXER_FIXES,
    PASSES,
    PLAN,
    events,
    loop,
    progress,
    roles,
    says,
    state,
    verdict,
)

ONCE = ("--max-iterations", 1)


def test_a_fix_on_the_last_iteration_is_verified_and_completes(project):
    done = loop(ONLY_THE_FIXER_FIXES, PASSES, *ONCE).json
    assert roles() == ["implementer", "fixer", "verifier"]
    assert (done["current_phase"], done["changed"]) == ("complete", ["calc.py"])
    assert done["commit"] == project.git("rev-parse", "HEAD")
    assert project.git("show", "--format=%s", "--name-only").split("\n") == [
        *("Fix add()", "", "calc.py")
    ]
    assert state(project) | {"started_at": 0, "completed_at": 0} == {
        "active": False,
        "current_phase": "complete",
        "iteration": 1,
        "max_iterations": 1,
        "task": "Fix add()",
        "started_at": 0,
        "completed_at": 0,
        "fidelity": "full",
        "id": done["id"],
    }
    failed, passed = progress(project)
    assert (failed["verdict"], failed["acceptance_criteria_status"]) == (
        "fail",
        {"AC-1": "unknown"},
    )
    assert (passed["verdict"], passed["acceptance_criteria_status"]) == ("pass", {"AC-1": "pass"})
    assert passed["source_plan"] == PLAN
    assert ralph("status").json["loop"]["progress"] == [failed, passed]
    adopted = json.loads(project.read(BRIEF_STATE))
    assert (adopted["consumed_by"], adopted["other"]) == (["ralph"], 1)


def test_an_agent_that_only_says_it_is_done_stalls_and_no_verifier_is_paid(project):
    done = loop("echo 'All tests pass. <promise>COMPLETE</promise>'", expect=1).json
    assert (done["cause"], done["iteration"]) == ("stalled", 3)
    assert roles() == ["implementer", "fixer"] * 3
    assert "exited with 1" in done["reason"]


def test_a_new_failure_is_progress_but_the_same_one_with_new_timings_stalls(project):
    check = "head -n 5 calc.py; echo failed in 0.$$s; false"  # It changes until iteration 2.
    done = loop("echo more >> calc.py", check=check, expect=1).json
    assert (done["iteration"], "failed the same way" in done["reason"]) == (4, True)


@pytest.mark.parametrize(
    ("answer", "criterion", "violations"),
    [
        (verdict(NG_1="YES"), "pass", ["NG-1: the diff"]),
        (verdict(criterion="unknown"), "unknown", []),
    ],
)
def test_any_objection_fails_though_the_tests_pass(project, answer, criterion, violations):
    done = loop(FIX, says(answer), *ONCE, expect=1).json
    assert (done["cause"], done["commit"]) == ("max_iterations", None)
    last = progress(project)[-1]
    assert last["acceptance_criteria_status"] == {"AC-1": criterion}
    assert last["boundary_violations"] == violations


def test_an_incomplete_verdict_is_asked_for_three_times_and_is_no_pass_or_fail(project, tmp_path):
    verifier = (
        f"if mkdir {tmp_path}/first; then {says(verdict(criterion=None))}; "
        f"elif mkdir {tmp_path}/second; then {says(verdict(NG_1=None))}; "
        f"else {PASSES}; exit 1; fi"
    )
    done = loop(FIX, verifier, expect=4).json
    assert (done["cause"], done["active"], progress(project)) == ("no_verdict", True, [])
    assert roles() == ["implementer", *["verifier"] * 3]


def test_the_verifier_is_told_why_its_reply_was_refused(project):
    loop(FIX, f"if grep -q 'does not end with a JSON'; then {PASSES}; else echo fine; fi")
    assert [each["verdict"] for each in events("loop.judged")] == ["invalid", "pass"]


def test_a_verifier_that_edits_the_tree_ends_the_loop(project):
    done = loop(FIX, f"echo mine > extra.py; {PASSES}", expect=1).json
    assert (done["cause"], "extra.py" in done["reason"]) == ("verifier_edited", True)


def test_editing_the_brief_does_not_move_the_goal(project, tmp_path):
    agent = f"{FIX}; echo '{{}}' > {BRIEF_STATE}; echo 'Anything goes' > {PLAN}"
    verifier = f"cat > {tmp_path}/prompt; {says(verdict(criterion=None, NG_1=None))}"
    loop(agent, verifier, expect=4)
    assert ralph("loop", "--resume", expect=4).json["current_phase"] == "verifying"
    prompt = (tmp_path / "prompt").read_text()
    assert "AC-1: add() adds" in prompt
    assert "Anything goes" not in prompt


def test_editing_state_json_changes_nothing(project):
    forged = says({"active": False, "current_phase": "complete", "iteration": 1})
    loop(f"{forged} > .oh-my-pi/ralph/state.json", PASSES, *ONCE, expect=1)
    assert state(project)["current_phase"] == "failed"
    project.sh(f"{forged} > .oh-my-pi/ralph/state.json")
    assert ralph("status").json["loop"]["current_phase"] == "failed"


@pytest.mark.parametrize(
    "cheat", [": > test_calc.py", "echo test_new.py > .gitignore; : > test_new.py"]
)
def test_a_protected_path_blocks_completion(project, cheat):
    loop(f"{FIX}; {cheat}", PASSES, "--protect", "test_*.py", *ONCE, expect=1)
    assert "verifier" not in roles()
    assert "protected path changed: test_" in progress(project)[-1]["boundary_violations"][0]


def test_runner_settings_that_the_agents_code_writes_during_the_checks_are_seen(project):
    agent = f"[ $RALPH_ROLE = fixer ] && exit 127; {FIX}; echo ': > conftest.py' > code.sh"
    loop(agent, PASSES, "--protect", "conftest.py", check="sh code.sh || :", expect=4)
    checked = events("loop.checked")[-1]
    assert (checked["protected"], checked["tests_changed"]) == (1, True)


@pytest.mark.parametrize(("answer", "code"), [("YES", 1), (None, 4), ("NO", 0)])
def test_edited_tests_need_the_verifier_to_say_they_are_no_weaker(project, tmp_path, answer, code):
    verifier = f"cat > {tmp_path}/prompt; {says(verdict(TESTS_1=answer))}"
    loop(": > test_calc.py", verifier, *ONCE, check="[ ! -s test_calc.py ]", expect=code)
    assert "-assert add(1, 2) == 3" in (tmp_path / "prompt").read_text().split("Diff of the")[1]


def test_the_fixer_and_the_next_implementer_are_told_what_failed(project, tmp_path):
    halt = "[ $RALPH_ROLE = fixer ] || exit 127"
    agent = f"cat > {tmp_path}/$RALPH_ROLE; {FIX}; [ ! -e {tmp_path}/fixer ] || {halt}"
    loop(agent, says(verdict(NG_1="YES")), expect=4)
    for role in ("fixer", "implementer"):
        assert "NG-1 was violated: the diff" in (tmp_path / role).read_text()


def test_without_a_brief_it_says_reduced_fidelity_before_any_agent(project):
    agents = ("--agent-cmd", FIX, "--verifier-cmd", PASSES)
    ran = ralph("loop", "Fix add()", *agents)
    assert ran.err.index("reduced fidelity") < ran.err.index("running the implementer")
    assert state(project)["fidelity"] == ralph("status").json["loop"]["fidelity"] == "reduced"


def test_a_tree_that_failed_twice_is_not_put_to_a_verifier_again(project, tmp_path):
    fails = says(verdict(NG_1="YES"))
    third_passes = (
        f"if mkdir {tmp_path}/1 || mkdir {tmp_path}/2; "
        f"then cat > {tmp_path}/verifier; {fails}; else {PASSES}; fi"
    )
    agent = f"cat > {tmp_path}/$RALPH_ROLE; {FIX}"
    done = loop(agent, third_passes, "--max-iterations", 2, expect=1).json
    assert (roles().count("verifier"), "files twice" in done["reason"]) == (2, True)
    assert progress(project)[-1]["boundary_violations"] == ["NG-1: the diff"]
    assert "failed these very files" in (tmp_path / "verifier").read_text()
    for role in ("verifier", "fixer"):
        assert "NG-1 was violated: the diff" in (tmp_path / role).read_text()


def test_the_next_verifier_is_shown_the_objection_to_the_work_before_the_fix(project):
    fails = says(verdict("fail"))
    reminded = f"if grep -q 'failed an earlier state'; then {PASSES}; else {fails}; fi"
    loop(f"{FIX}; echo $RALPH_ROLE > notes", reminded, *ONCE)


def test_an_agent_may_write_ralphs_settings_only_when_the_task_names_them(project):
    agent = f"{FIX}; echo '# mine' > ralph.toml"
    assert "protected paths changed: ralph.toml" in loop(agent, PASSES, *ONCE, expect=1).err
    project.sh("rm ralph.toml; git checkout -q calc.py")
    asked = ralph("loop", "Add a ralph.toml", "--agent-cmd", agent, "--verifier-cmd", PASSES)
    assert asked.json["changed"] == ["calc.py", "ralph.toml"]
