"""However a loop ends: nothing is left running, nothing of the user's is lost, and it resumes."""

import fcntl
import os
import pty
import signal
import termios

import pytest

from ralph.application import Ledger, audit, run_loop
from ralph.domain.loop.events import LoopCancelled
from support.commands import ralph, start
from support.loops import (
    CHECK,
    FIX,
    ONLY_THE_FIXER_FIXES,
    PASSES,
    PLAN,
    Forked,
    arguments,
    claude_result,
    events,
    loop,
    roles,
    state,
)


@pytest.fixture
def users_work(project):
    """Gives a function that describes staged, unstaged and untracked work."""
    project.sh("echo 1 > mine.txt; git add mine.txt; git commit -qm mine")
    project.sh("echo 2 > mine.txt; git add mine.txt; echo 3 > mine.txt; echo 4 > new.txt")

    def described():
        mine = [line for line in project.status() if line.endswith(".txt")]
        files = [project.read(name) for name in ("mine.txt", "new.txt")]
        return mine, files, project.git("show", ":mine.txt"), project.git("show", "HEAD:mine.txt")

    return described


@pytest.mark.parametrize(("agent", "code"), [(FIX, 0), ("echo 5 > calc.py", 1), ("exit 127", 4)])
def test_the_users_work_is_intact_and_out_is_written(project, users_work, tmp_path, agent, code):
    before, out = users_work(), tmp_path / "out"
    done = loop(agent, PASSES, "--max-iterations", 1, "--out", out, expect=code).json
    assert (users_work(), done["disturbed"]) == (before, [])
    kept = Ledger(
        out / "ledger.db", keys=[str(out / "ledger.vkey")], checkpoints=[out / "checkpoint.txt"]
    )
    assert (audit(kept).clean, audit(kept).events) == (True, len(events()))
    assert ("calc.py" in (out / "changes.patch").read_text()) == (code != 4)
    assert "<html" in (out / "report.html").read_text()


def test_work_that_an_agent_wipes_comes_back_by_the_printed_command(project, users_work):
    before = users_work()
    ran = loop(f"git reset -q --hard; git clean -qfdx; {FIX}")
    assert (ran.json["disturbed"], ran.json["commit"]) == (["mine.txt", "new.txt"], None)
    assert ran.json["restore_command"] in ran.err
    project.sh(ran.json["restore_command"])
    assert users_work() == before


def test_no_commit_leaves_the_branch_alone(project):
    done = loop(FIX, PASSES, "--no-commit").json
    assert (done["commit"], " M calc.py" in project.status()) == (None, True)


def test_cancel_ends_every_descendant_and_is_final(project, users_work, hang):
    before, running = users_work(), Forked(*arguments(hang.script))
    hang.wait()
    assert ralph("cancel").json["current_phase"] == "cancelled"
    assert (hang.survivors(), state(project)["active"]) == ([], False)
    ran = running.finish()
    assert (ran.code, ran.json["current_phase"], users_work()) == (130, "cancelled", before)
    assert "is cancelled" in ralph("loop", "--resume", expect=2).err
    assert "already cancelled" in ralph("cancel", expect=2).err
    assert ralph("audit").json["clean"]


def test_cancel_ends_what_a_dead_run_left(project, hang):
    running = Forked(*arguments(hang.script))
    hang.wait()
    running.kill()
    assert hang.survivors()
    ralph("cancel", state(project)["id"][:4])
    assert (hang.survivors(), state(project)["current_phase"]) == ([], "cancelled")


def test_a_cancel_that_races_the_verdict_wins_and_nothing_is_committed(project):
    head = project.git("rev-parse", "HEAD")

    def cancel_on_the_pass(progress):
        if progress.text.startswith("verdict: pass"):
            with Ledger() as other, other.transaction() as transaction:
                transaction.append(LoopCancelled(loop=transaction.state.loops.named().id))

    with Ledger() as ledger:
        agents = {"agent_cmd": FIX, "verifier_cmd": PASSES}
        done = run_loop(ledger, "Fix add()", **agents, on_progress=cancel_on_the_pass)
    assert (done["current_phase"], ralph("audit").json["clean"]) == ("cancelled", True)
    assert (project.git("rev-parse", "HEAD"), events("loop.completed")) == (head, [])


def test_an_interrupt_ends_every_descendant_and_can_be_resumed(project, users_work, hang):
    before, running = users_work(), Forked(*arguments(f"{hang.script}; {FIX}"))
    hang.wait()
    running.send_signal(signal.SIGINT)
    assert (running.finish().code, hang.survivors(), users_work()) == (130, [], before)
    assert ralph("loop", "--resume").json["iteration"] == 1
    assert roles() == ["implementer", "implementer", "verifier"]


def test_closing_the_terminal_ends_every_descendant_and_can_be_resumed(project, hang):
    ours, theirs = pty.openpty()
    running = start(
        *arguments(f"{hang.script}; {FIX}"),
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    hang.wait()
    os.close(ours)
    assert (running.wait(), hang.survivors()) == (130, [])
    assert ralph("status").json["loop"]["cause"] == "interrupted"
    assert ralph("loop", "--resume").json["iteration"] == 1


def test_an_agent_that_hangs_is_ended_and_the_loop_goes_on(project, hang):
    loop(f"{hang.script}; {ONLY_THE_FIXER_FIXES}", PASSES, "--timeout", 1)
    assert (events("loop.agent_returned")[0]["outcome"], hang.survivors()) == ("timed_out", [])


def test_the_wall_limit_ends_the_agent_and_the_loop(project):
    done = loop("sleep 120", PASSES, "--max-wall-seconds", 0.7, expect=1).json
    assert done["cause"] == "wall_limit"


@pytest.mark.parametrize(
    ("place", "phase", "repeated"),
    [
        ("survey", "starting", None),
        ("implementer", "executing", "implementer"),
        ("check", "verifying", None),
        ("fixer", "fixing", "fixer"),
        ("verifier", "verifying", "verifier"),
    ],
)
def test_after_kill_9_resume_repeats_only_the_unfinished_phase(
    project, hang, stand_in_claude, place, phase, repeated
):
    in_role = f'if [ "$RALPH_ROLE" = {place} ]; then {hang.script}; fi'
    stand_in_claude(f"{in_role}; {ONLY_THE_FIXER_FIXES}; {claude_result(1)}", in_role)
    check = {
        "survey": f": > report.xml; {hang.script}; {CHECK}",
        "check": f"{CHECK} && : > report.xml && {hang.script}",
    }.get(place, CHECK)
    options = ("--agent", "claude", "--check", check, "--plan", PLAN, "--max-usd", 9)
    running = Forked("loop", "Fix add()", *options, "--max-iterations", 1)
    hang.wait()
    running.kill()
    crashed = ralph("status").json["loop"]
    assert (crashed["process"], crashed["current_phase"]) == ("crashed", phase)
    done = ralph("loop", "--resume").json
    assert (done["iteration"], done["usd_spent"], done["changed"]) == (1, "2.25", ["calc.py"])
    assert done["usd_held"] == crashed["usd_held"] == ("3.00" if repeated else "0.00")
    usual = ["implementer", "fixer", "verifier"]
    assert roles() == [role for role in usual for _ in range(1 + (role == repeated))]
    assert (hang.survivors(), ralph("audit").json["clean"]) == ([], True)


def test_resume_lands_a_commit_that_was_recorded_but_never_landed(project):
    loop(FIX, f": > .git/refs/heads/main.lock; {PASSES}", expect=4)
    assert ralph("status").json["loop"]["must_land"]
    project.sh("rm .git/refs/heads/main.lock")
    assert ralph("loop", "--resume").json["commit"] == project.git("rev-parse", "HEAD")
    assert roles() == ["implementer", "verifier"]


def test_files_changed_during_a_halt_are_checked_again(project, tmp_path):
    loop(FIX, f"[ -e {tmp_path}/ready ] && {PASSES}", "--out", "kept", expect=4)
    project.sh(f": > {tmp_path}/ready; git checkout -q calc.py")
    assert ralph("loop", "--resume").json["changed"] == ["calc.py"]
    assert roles()[-2:] == ["fixer", "verifier"]


def test_what_the_user_does_during_a_halt_is_never_committed(project, tmp_path):
    loop(f"[ -e {tmp_path}/ready ] || exit 127; {FIX}", expect=4)
    project.sh("echo private > diary; echo '# mine' >> test_calc.py")
    assert "its commit: diary, test_calc.py" in ralph("loop", "--resume", expect=4).err
    (tmp_path / "ready").touch()
    done = ralph("loop", "--resume").json
    assert (done["changed"], done["disturbed"]) == (["calc.py"], [])
    assert project.git("show", "--format=", "--name-only") == "calc.py"
    assert {" M test_calc.py", "?? diary"} <= set(project.status())


def test_no_agent_is_told_to_undo_what_the_user_did_during_a_halt(project, tmp_path):
    loop(f"[ -e {tmp_path}/ready ] || exit 127; {FIX}", PASSES, "--protect", "test_*", expect=4)
    project.sh(f": > {tmp_path}/ready; echo '# mine' | tee ralph.toml >> test_calc.py")
    before = events()
    assert "was stopped: test_calc.py;" in ralph("loop", "--resume", expect=2).err
    assert events() == before
    project.sh("git checkout -q test_calc.py")
    assert ralph("loop", "--resume").json["changed"] == ["calc.py"]
    assert project.read("ralph.toml") == "# mine\n"


def test_the_head_is_anchored_on_a_timer_and_at_the_end(project, tmp_path):
    anchors = tmp_path / "anchors"
    anchors.mkdir()
    project.write({"ralph.toml": f'[anchors]\nfolder = "{anchors}"\nevery = 0.1\n'})
    loop(f'until [ -n "$(ls {anchors})" ]; do sleep 0.05; done; {FIX}', PASSES, "--timeout", 30)
    assert roles() == ["implementer", "verifier"]
    assert ralph("audit").json["events_past_anchor"] == 0
