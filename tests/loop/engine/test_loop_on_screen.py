"""`status`, live progress and the demo."""

import json
import subprocess
import sys

from support.commands import in_terminal, ralph
from support.loops import FIX, arguments, loop, says, verdict

STATE = ".oh-my-pi/ralph/state.json"


def test_status_of_a_loop_imports_nothing_heavy(project):
    loop()
    script = (
        "import sys; from ralph.cli.main import main; main(['status'], standalone_mode=False); "
        "print(*sys.modules, file=sys.stderr)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert json.loads(ran.stdout)["loop"]["task"] == "Fix add()"
    assert not {"pydantic", "rich", "psutil", "eventsourcing"} & set(ran.stderr.split())


def test_status_shows_the_original_skills_state_with_or_without_a_ledger(project):
    project.write({STATE: '{"active": true, "current_phase": "verification", "iteration": 2}'})
    assert ralph("status").json["loop"]["current_phase"] == "verifying"
    assert "verifying, iteration 2" in in_terminal("status")
    assert "no ledger" in ralph("status", "--db", "mistyped.db", expect=2).err
    ralph("init")
    project.write({STATE: '{"active": true, "current_phase": "completed", "iteration": 2}'})
    assert "active should be false" in ralph("status").json["loop"]["problems"][0]


def test_a_terminal_shows_progress_and_an_agents_text_stays_text(project):
    hostile = verdict() | {"summary": "\x1b]0;title\x07[bold]fine"}
    for shown in in_terminal(*arguments(FIX, says(hostile))), in_terminal("status"):
        assert "\x1b]0;" not in shown
        assert "[bold]fine" in shown
        assert "complete" in shown


def test_the_demo_fails_once_and_then_completes():
    demo = ralph("demo", "--loop").json
    assert [entry["verdict"] for entry in demo["loop"]["progress"]] == ["fail", "pass"]
    assert demo["loop"]["commit"]
    assert (demo["loop"]["fidelity"], demo["audit"]["clean"]) == ("full", True)
    assert "scripted" in demo["agent"]
