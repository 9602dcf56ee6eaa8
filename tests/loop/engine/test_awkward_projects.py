"""Loops that must work, however awkward the project or the agent."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from ralph.adapters.keyring import KEY_VARIABLE
from ralph.application import Ledger
from support.commands import ralph, start
from support.loops import (
    BRIEF,
    CHECK,
    FIX,
    PASSES,
    PLAN,
    Forked,
    arguments,
    claude_result,
    events,
    loop,
    progress,
    roles,
    state,
)
from support.repositories import Repository

CLAUDE = ("loop", "Fix add()", "--agent", "claude", "--check", CHECK, "--plan", PLAN)


def stored_content():
    with closing(sqlite3.connect(Ledger().path)) as database:
        return b"\n".join(body for (body,) in database.execute("SELECT body FROM content"))


def test_a_flaky_check_passes_and_is_recorded_as_flaky(project, tmp_path):
    loop(check=f"{CHECK} && ! mkdir {tmp_path}/once")
    assert (events("loop.checked")[-1]["flaky"], roles()) == (1, ["implementer", "verifier"])


def capped(resets_at):
    limit = {"status": "rejected", "resetsAt": int(resets_at)}
    event = json.dumps({"type": "rate_limit_event", "rate_limit_info": limit})
    result = claude_result(0, is_error=True, api_error="usage_limit_reached")
    return f"echo '{event}'; {result}; exit 1"


def test_a_usage_cap_is_waited_out_and_costs_no_iteration(project, tmp_path, stand_in_claude):
    first = capped(time.time() + 1)
    stand_in_claude(f"if mkdir {tmp_path}/once; then {first}; fi; {FIX}; {claude_result(1)}")
    done = ralph(*CLAUDE, "--max-iterations", 1).json
    assert roles() == ["implementer", "implementer", "verifier"]
    assert (done["iteration"], done["usd_spent"]) == (1, "1.25")


def test_a_cap_that_outlasts_the_wall_limit_halts_at_once(project, stand_in_claude):
    stand_in_claude(capped(time.time() + 86_400))
    assert ralph(*CLAUDE, expect=4).json["cause"] == "usage_cap"


def test_a_bad_key_halts_and_the_loop_can_be_resumed(project, stand_in_claude):
    stand_in_claude(claude_result(0, is_error=True, api_error_status=401, result="Bad key"))
    assert "Bad key" in ralph(*CLAUDE, expect=4).err
    assert "still active" in ralph(*CLAUDE, expect=2).err
    stand_in_claude(f"{FIX}; {claude_result(1)}")
    assert ralph("loop", "--resume").json["iteration"] == 1


def test_a_missing_cli_halts_before_anything_runs(project, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert "npm install" in ralph(*CLAUDE, expect=4).err
    assert (roles(), ralph("status").json["loop"]["process"]) == ([], "halted")


def test_dollars_are_reserved_before_each_phase_and_end_the_loop(project, stand_in_claude):
    stand_in_claude(f'echo "$@" >> arguments; {claude_result(0.8)}')
    done = ralph(*CLAUDE, "--max-usd", 3, expect=1).json
    assert (done["cause"], done["usd_spent"]) == ("dollar_limit", "3.20")
    reserved = [each["reserved_nanousd"] / 1e9 for each in events("loop.agent_called")]
    assert reserved == [1, 1, 1, 0.6]
    assert "--max-budget-usd 0.60" in project.read("arguments")


def test_a_brief_of_300_kb_reaches_the_agent_whole(project):
    project.write({PLAN: "Think it over. " * 20_000 + "THE-END"})
    loop(f"grep -q THE-END && {FIX}", f"grep -q THE-END && {PASSES}")


@pytest.mark.interop
def test_a_check_that_prints_a_gigabyte_is_kept_in_part(project):
    loop(check=f"{CHECK} && yes | head -c 1000000000")
    content = stored_content()
    assert b"bytes were printed in all" in content
    assert len(content) < 500_000


def test_an_agent_may_delete_the_skills_folder_and_block_it_for_a_while(project):
    block = "mkdir .oh-my-pi; : > .oh-my-pi/ralph"
    ran = loop(f"rm -rf .oh-my-pi; {block}; {FIX}", f"rm -rf .oh-my-pi; {PASSES}")
    assert "cannot write in" in ran.err
    assert (state(project)["current_phase"], len(progress(project))) == ("complete", 1)


def test_what_a_hook_reformats_is_checked_verified_and_committed(project):
    project.hook("#!/bin/sh\ntr -d ';' < calc.py > .git/tidy && cat .git/tidy > calc.py\n")
    loop("echo 'x = a + b;' > calc.py", f"! grep -q ';' calc.py && {PASSES}")
    assert project.git("show", "HEAD:calc.py") == "x = a + b"


def test_a_file_that_a_check_made_is_work_once_an_agent_is_the_last_to_write_it(project):
    check = f"echo $$ > report; [ -e deps.lock ] || : > deps.lock; {CHECK}"
    loop(f"{FIX}; echo left-pad > deps.lock; echo mine > report", check=check)
    assert project.git("show", "--format=", "--name-only").split() == ["calc.py", "deps.lock"]


def test_the_retention_period_is_recorded_with_the_start(project):
    ralph("init")
    project.write({"ralph.toml": "retain_days = 30\n"})
    loop("exit 127", expect=4)
    assert [each["retain_days"] for each in events() if "retain_days" in each] == [30]


def test_a_repository_with_no_commit_gets_its_first(tmp_path, monkeypatch):
    fresh = Repository.create(tmp_path / "fresh", {})
    fresh.write(BRIEF)
    monkeypatch.chdir(fresh.root)
    loop()
    assert fresh.git("ls-tree", "-r", "--name-only", "HEAD") == "calc.py"


def test_two_work_trees_loop_at_once_on_one_ledger_beside_a_dispatch_run(project, tmp_path):
    other = Repository(tmp_path / "other")
    project.git("worktree", "add", "-q", str(other.root))
    other.write(BRIEF)
    ralph("init")
    meeting = tmp_path / "meeting"
    meeting.mkdir()
    meet = f": > {meeting}/$$; until [ $(ls {meeting} | wc -l) -ge 3 ]; do sleep 0.05; done; {FIX}"
    given = arguments(meet, PASSES, "--timeout", 60, "--max-iterations", 1)
    loops = [Forked(*given, cwd=each.root) for each in (project, other)]
    with Ledger().store.run_lock():
        (meeting / "dispatch").touch()
        results = [each.finish().json for each in loops]
    assert [each["commit"] for each in results] == [
        each.git("rev-parse", "HEAD") for each in (project, other)
    ]
    assert ralph("status").json["loop"]["id"] == results[0]["id"]
    assert ralph("audit").json["clean"]


def test_a_second_loop_in_one_work_tree_is_refused(project, hang):
    first = Forked(*arguments(hang.script))
    hang.wait()
    for second in (arguments(), ("loop", "--resume")):
        assert "already running" in ralph(*second, expect=2).err
    assert ralph("status").json["loop"]["process"] == "running"
    ralph("cancel")
    first.finish()


def test_no_secret_reaches_the_ledger_or_the_skills_files(project, monkeypatch):
    secret = "not-shaped-like-any-key-0123"
    monkeypatch.setenv("OPENAI_API_KEY", secret)
    project.write({PLAN: f"Use {secret}"})
    leak = "env; echo $OPENAI_API_KEY"
    agent = f"{leak} | tee leaked.txt; [ $RALPH_ROLE = implementer ] || {FIX}"
    ran = loop(agent, f"{leak}; {PASSES}", check=f"{leak}; {CHECK}")
    everything = stored_content().decode() + ran.out + ran.err + json.dumps(progress(project))
    assert "OPENAI_API_KEY=[secret removed]" in everything
    assert secret not in everything
    assert "credential" in ralph(*arguments(f"KEY={secret} agent"), expect=2).err


def test_the_signing_key_is_withheld_from_agents_and_checks(project, monkeypatch):
    ralph("init")
    key_file = next(Ledger().keyring.home.rglob("*.pem"))
    monkeypatch.setenv(KEY_VARIABLE, key_file.read_text())
    unset = f'[ -z "${KEY_VARIABLE}" ]'
    loop(f"{unset} && {FIX}", f"{unset} && {PASSES}", check=f"{unset} && {CHECK}")


def test_ralphs_own_files_in_the_work_tree_are_not_the_work(project, monkeypatch):
    monkeypatch.setenv("RALPH_HOME", str(project.root / "keys"))
    monkeypatch.setenv("RALPH_DB", "ledger.db")
    ralph("init")
    with (project.root / "nohup.out").open("w") as log:
        assert start(*arguments(), stdout=log, stderr=log).wait() == 0, project.read("nohup.out")
    saved = project.git("log", "--all", "--format=", "--name-only")
    assert not [name for name in ("keys/", "ledger.db", "nohup.out") if name in saved]


def test_a_log_that_tee_writes_in_the_work_tree_is_not_the_work(project):
    tee = subprocess.Popen(["tee", "loop.log"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with tee:
        assert start(*arguments(), stdout=tee.stdin, stderr=tee.stdin).wait() == 0
    assert "running the verifier" in project.read("loop.log")
    assert project.git("show", "--format=", "--name-only") == "calc.py"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (("loop", "--agent-cmd", "true"), "say what to do"),
        (("loop", "Fix"), "name the agent"),
        (("loop", "Fix", "--agent", "codex", "--agent-cmd", "true"), "not both"),
        (("loop", "--resume"), "nothing to resume"),
        (("loop", "--resume", "--check", "true"), "frozen"),
        (arguments(FIX, PASSES, "--max-usd", 5), "whose cost is known"),
        (arguments(FIX, PASSES, "--max-iterations", 0), "--max-iterations"),
        (arguments(FIX, PASSES, "--timeout", "nan"), "timeout"),
        (arguments(FIX, PASSES, "--spec", "absent.md"), "absent.md"),
        (arguments(FIX, PASSES, "--protect", "../up"), "--protect"),
        (arguments(FIX, PASSES, "--out", "calc.py/out"), "--out"),
        (arguments(check=" "), "--check is empty"),
        (arguments(check="no-such-runner -q"), "no program no-such-runner"),
        (arguments(check="CI=1 no-such-runner && true"), "no program no-such-runner"),
        (arguments(FIX, PASSES, "--check", "no-such-linter"), "no program no-such-linter"),
        (arguments(check="./calc.py"), "make it executable"),
        (arguments(check="true 'unclosed"), "cannot read it"),
        (arguments(FIX, "no-such-verifier"), "--verifier-cmd 'no-such-verifier'"),
    ],
)
def test_bad_usage_is_named_and_changes_nothing(project, given, message):
    assert message in ralph(*given, expect=2).err
    assert not Ledger().store.exists()
    assert project.git("for-each-ref", "refs/ralph") == ""


def test_a_check_may_run_what_an_earlier_one_builds(project):
    loop(FIX, PASSES, "--check", "./built", check="echo true > built && chmod +x built")


def test_a_check_that_proves_unable_to_start_fails_the_loop_before_any_agent(project):
    done = loop(check="cd . && no-such-runner -q", expect=1).json
    assert (done["cause"], "no-such-runner" in done["reason"]) == ("check_cannot_start", True)
    assert roles() == []
    assert "consumed_by" not in project.read(".oh-my-pi/state/deep-interview-calc.json")
    assert not ralph("status").json["loop"]["active"]


def test_outside_git_it_refuses():
    assert "git init" in ralph("loop", "Fix", "--agent-cmd", "true", expect=2).err
