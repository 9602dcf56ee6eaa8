import subprocess
import sys
import time
from dataclasses import replace

import psutil
import pytest

from ralph.adapters.loop.descendants import end_marked, new_marker
from ralph.adapters.loop.output import Excerpt, Lines
from ralph.domain.secrets import MASK

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets us adopt orphans")
STRAYS = """
sleep 60 & echo $! >> pids
(setsid sleep 60 & echo $! >> pids)
(env -i setsid sleep 60 >/dev/null 2>&1 & echo $! >> pids)
touch ready
"""


def sh(script):
    return ["sh", "-c", script]


def survivors(runner):
    pids = [int(pid) for pid in (runner.root / "pids").read_text().split()]
    assert pids
    running = []
    for pid in pids:
        try:
            running += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            continue
    return running


def once_ready(runner):
    return replace(runner, cancelled=(runner.root / "ready").exists)


@linux_only
def test_nothing_outlives_a_command_that_exits(runner):
    assert runner.run(sh(f"{STRAYS} exit 3"), timeout=30).exit_code == 3
    assert survivors(runner) == []


@linux_only
def test_nothing_outlives_a_cancellation(runner):
    ran = once_ready(runner).run(sh(f"{STRAYS} sleep 60"), timeout=30)
    assert (ran.exit_code, ran.timed_out, survivors(runner)) == (None, False, [])


@linux_only
def test_nothing_outlives_an_exception(runner):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.run(sh(f"{STRAYS} echo; sleep 60"), timeout=30, on_line=interrupt)
    assert survivors(runner) == []


def test_timeout_ends_a_command_that_ignores_sigterm_and_keeps_forking(runner):
    script = "trap '' TERM; while :; do sleep 60 & echo $! >> pids; sleep 0.05; done"
    ran = runner.run(sh(script), timeout=1)
    assert (ran.exit_code, ran.timed_out, survivors(runner)) == (None, True, [])


def test_command_may_tidy_up_when_it_is_ended(runner):
    script = "trap 'echo bye; exit' TERM; touch ready; sleep 60 & wait"
    assert once_ready(runner).run(sh(script), timeout=30).stdout == "bye\n"


@linux_only
def test_what_a_killed_run_left_is_found_by_its_marker_and_nothing_else_is(runner):
    program = (
        "import sys, pathlib; from ralph.adapters.loop.processes import Runner;"
        "Runner(pathlib.Path.cwd(), sys.argv[1]).run(['sh', '-c', sys.argv[2]], timeout=60)"
    )
    command = [sys.executable, "-c", program, runner.marker, f"{STRAYS} sleep 60"]
    other_loop = {new_marker(): "1"}
    with subprocess.Popen(["/bin/sleep", "60"], env=other_loop) as bystander:
        with subprocess.Popen(command, cwd=runner.root) as ralph:
            while not (runner.root / "ready").exists() and ralph.poll() is None:
                time.sleep(0.01)
            ralph.kill()
        left = survivors(runner)
        end_marked(runner.marker)
        was_spared = bystander.poll() is None
        bystander.kill()
    assert (len(left), survivors(runner), was_spared) == (3, [], True)


def test_signing_key_is_withheld_and_other_secrets_are_masked(runner, monkeypatch):
    monkeypatch.setenv("RALPH_SIGNING_KEY", "private")
    monkeypatch.setenv("GIT_DIR", "/elsewhere")
    monkeypatch.setenv("DEPLOY_TOKEN", "of-no-known-shape")
    script = f"echo [$RALPH_SIGNING_KEY$GIT_DIR] $DEPLOY_TOKEN ghp_{'a' * 30}"
    assert runner.run(sh(script), timeout=30).stdout == f"[] {MASK} {MASK}\n"


def test_a_flood_of_output_leaves_its_start_and_end(runner):
    ran = runner.run(sh("echo first; head -c 10000000 /dev/zero; echo last"), timeout=120)
    assert ran.stdout.startswith("first\n")
    assert ran.stdout.endswith("last\n")
    assert "10,000,011 bytes" in ran.stdout
    assert len(ran.stdout) < 65_000


def test_closed_pipe_ends_a_writer_quietly(runner):
    ran = runner.run(sh("yes | head -1"), timeout=30)
    assert (ran.stdout, ran.stderr) == ("y\n", "")


def test_no_cut_leaves_part_of_a_secret():
    for padding in range(45):
        excerpt = Excerpt(400)
        excerpt.add(b" " * padding + (b"ghp_" + b"Z" * 40 + b" ") * 1000 + b" " * padding)
        assert "Z" not in excerpt.text()


def test_lines_are_whole_however_they_arrive():
    received = []
    lines = Lines(received.append)
    for piece in (b"a", b"b\nc\r", b"\n\nd"):
        lines.add(piece)
    lines.flush()
    assert received == [b"ab\n", b"c\r\n", b"\n", b"d"]
