from dataclasses import replace

import pytest

from ralph.adapters.loop.checks import run_checks
from ralph.adapters.loop.git import WorkTree, begin, build_commit, land
from ralph.domain.loop.results import HOOK

FORMATTER = """
for file in $(git diff --cached --name-only); do
  tr a-z A-Z < "$file" > ../formatted
  cmp -s ../formatted "$file" || { cp ../formatted "$file"; git add "$file"; failed=1; }
done
"""


@pytest.fixture
def check(repo, runner):
    def run(work, *commands, timeout=30):
        return run_checks(work, runner, commands, work.snapshot(), timeout=timeout)

    return run


def test_each_check_runs_and_a_failure_is_tried_once_more(repo, check):
    run = check(begin(repo.root, "a"), "echo x >> ../runs; echo why >&2; exit 4", "true", "nope")
    assert [(r.exit_code, r.cannot_start) for r in run.results] == [(4, 0), (0, 0), (127, 1)]
    assert (run.passed, run.results[0].output, repo.read("../runs")) == (False, "why\n", "x\nx\n")


def test_pass_on_the_second_try_is_flaky(repo, check):
    run = check(begin(repo.root, "a"), "test -e ../ran || { touch ../ran; exit 1; }")
    assert (run.passed, run.results[0].flaky) == (True, True)


def test_check_that_hangs_fails(repo, check):
    run = check(begin(repo.root, "a"), "sleep 60", timeout=0.1)
    assert (run.passed, run.cancelled, run.results[0].exit_code) == (False, False, None)


def test_cancelled_run_is_no_pass(repo, runner):
    cancelled = replace(runner, cancelled=lambda: True)
    work = begin(repo.root, "a")
    run = run_checks(work, cancelled, ["true"], work.snapshot(), timeout=30)
    assert (run.passed, run.cancelled) == (False, True)


def test_pass_on_a_tree_that_a_later_check_rewrote_does_not_count(repo, check):
    assert not check(begin(repo.root, "a"), "grep -q add calc.py", "echo > calc.py").passed


def test_checks_that_never_settle_are_no_pass(repo, check):
    run = check(begin(repo.root, "a"), "echo more >> calc.py")
    assert (run.passed, run.unsettled) == (False, ("calc.py",))


@pytest.mark.parametrize("agent_ran_it", [False, True])
def test_reports_that_checks_write_are_no_part_of_the_work(agent_ran_it, repo, check):
    work = begin(repo.root, "a")
    if agent_ran_it:
        repo.write({"report.xml": ""})
    run = check(work, "echo run >> report.xml")
    assert (run.passed, run.by_products, run.tree) == (True, ("report.xml",), work.baseline.tree)
    assert WorkTree(repo.root, work.baseline, run.by_products).snapshot() == run.tree


def test_new_file_that_takes_two_rounds_to_format_is_still_work(repo, check):
    work = begin(repo.root, "a")
    repo.write({"new.py": "x;;\n"})
    run = check(work, "sed 's/;//' new.py > ../tidy; cp ../tidy new.py")
    assert (run.passed, repo.git("show", f"{run.tree}:new.py")) == (True, "x")


@pytest.mark.parametrize("ending", ["exit 0", "exit ${failed:-0}"])
def test_hook_that_reformats_has_its_result_checked_and_committed(ending, repo, check):
    repo.hook(FORMATTER + ending)
    repo.sh("echo mine > staged; git add staged; echo mine > untracked")
    work = begin(repo.root, "a")
    repo.write({"calc.py": "fixed\n"})
    run = check(work, "grep -q FIXED calc.py")
    assert (run.passed, run.results[0].command, run.results[0].flaky) == (True, HOOK, False)
    assert land(work, build_commit(work, run.tree, "Fix")) is None
    assert repo.git("show", "HEAD:calc.py") == "FIXED"
    assert (repo.status(), repo.read("staged")) == (["A  staged", "?? untracked"], "mine\n")


@pytest.mark.parametrize(
    "trick",
    [
        "rm .git/hooks/pre-commit",
        "echo true > .git/hooks/pre-commit",
        "git config core.hooksPath /dev/null",
    ],
)
def test_failing_hook_cannot_be_taken_away(trick, repo, check):
    repo.hook("exit 1")
    work = begin(repo.root, "a")
    repo.sh(trick)
    assert not check(work).passed


def test_hook_is_found_where_the_settings_put_it(repo, check):
    repo.hook("#!/bin/sh\necho from husky", ".husky/pre-commit")
    repo.git("config", "core.hooksPath", ".husky")
    assert check(begin(repo.root, "a")).results[0].output == "from husky\n"
