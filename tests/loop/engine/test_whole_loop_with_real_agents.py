"""The real CLIs through a whole `ralph loop`, offline, against a scripted model."""

import json

import pytest

from support.agent_model import answer, edit, run_offline, say, shell
from support.commands import RALPH, ralph
from support.loops import PLAN, progress, roles, verdict
from support.needs import program


@pytest.mark.interop
@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_failing_test_goes_through_execute_verify_fix_and_complete(cli, project, tmp_path):
    program(cli)
    check = "python3 test_calc.py"
    steps = [
        *(edit("calc.py", "    return a - b", "    return a * b"), say("Done, all tests pass.")),
        *(edit("calc.py", "    return a * b", "    return a + b"), shell(check), say("Fixed.")),
        answer(verdict()),
    ]
    command = [RALPH, "loop", "Fix add()", "--agent", cli, "--check", check, "--plan", PLAN]
    home = {"RALPH_HOME": str(tmp_path / "ralph-home")}
    ran = run_offline(command, steps, cwd=project.root, scratch=tmp_path / "home", env=home)
    assert ran.returncode == 0, ran.stderr
    done = json.loads(ran.stdout)
    assert roles() == ["implementer", "fixer", "verifier"]
    assert [entry["verdict"] for entry in progress(project)] == ["fail", "pass"]
    assert done["changed"] == ["calc.py"]
    assert "a + b" in project.git("show", "HEAD:calc.py")
    assert (float(done["usd_spent"]) > 0) == (cli == "claude")
    assert "AC-1: add() adds" in ran.requests[-1]
    assert ralph("audit").json["clean"]
