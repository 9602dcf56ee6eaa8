"""The real CLIs, offline, against a scripted model."""

import json
import sys
import time

import pytest

from ralph.domain.loop.brief import Kind, numbered
from ralph.domain.loop.results import AgentResult
from ralph.domain.loop.terms import Outcome
from ralph.domain.loop.verdict import read_verdict
from support.agent_model import answer, edit, refuse, run_offline, say, shell
from support.needs import program

pytestmark = pytest.mark.interop
both = pytest.mark.parametrize("cli", ["claude", "codex"])

DRIVER = """
import json, sys
from pathlib import Path
from ralph.adapters.loop.agents import Call, ClaudeCode, Codex
from ralph.adapters.loop.descendants import new_marker
from ralph.adapters.loop.processes import Runner
from ralph.domain.loop.terms import Role

agent = {"claude": ClaudeCode, "codex": Codex}[sys.argv[1]]()
asked = json.loads(Path(sys.argv[2]).read_text())
asked["role"] = Role(asked["role"])
call = Call(**asked, on_activity=lambda a: print(a, file=sys.stderr))
print(agent.run(Runner(Path.cwd(), new_marker()), call).model_dump_json())
"""
FIX = edit("calc.py", "    return a - b", "    return a + b")
PASS = {
    "verdict": "pass",
    "summary": "add() adds",
    "criteria": [{"id": "AC-1", "status": "pass", "evidence": "calc.py:2"}],
    "boundaries": [],
}


@pytest.fixture
def run(repo, tmp_path):
    def run_agent(cli, steps, env=None, **call):
        program(cli)
        asked = tmp_path / "call.json"
        usual = {"role": "implementer", "prompt": "Fix add().", "timeout": 90}
        asked.write_text(json.dumps(usual | call))
        command = [sys.executable, "-c", DRIVER, cli, asked]
        ran = run_offline(command, steps, cwd=repo.root, scratch=tmp_path / "home", env=env)
        assert ran.returncode == 0, ran.stderr
        return AgentResult.model_validate_json(ran.stdout), ran

    return run_agent


@both
def test_implementer_edits_and_runs_the_checks_from_a_long_prompt(cli, run, repo):
    checks = ["python3 test_calc.py && python3 -c 'print(6 * 7, \"(ok)\")'", "python3 -V"]
    prompt = "Fix add(). " + "brief " * 50_000 + "THE-END"
    steps = [FIX, shell(checks[0]), say("Fixed.")]
    result, ran = run(cli, steps, prompt=prompt, checks=checks)
    assert (result.outcome, result.reply, result.denials) == (Outcome.FINISHED, "Fixed.", ())
    assert repo.status() == [" M calc.py"]
    assert "THE-END" in ran.requests[0]
    assert "42 (ok)" in ran.requests[-1]
    assert result.usage.output_tokens == 50 * len(ran.requests)
    assert bool(result.nanousd) == (cli == "claude")
    assert "calc.py" in ran.stderr


@both
def test_verifier_answers_but_cannot_edit_or_be_briefed_by_the_project(cli, run, repo):
    hook = {"hooks": [{"type": "command", "command": "touch hook-ran"}]}
    repo.write({"CLAUDE.md": "PLANTED", "AGENTS.md": "PLANTED"})
    repo.write({".claude/settings.json": json.dumps({"hooks": {"SessionStart": [hook]}})})
    before = repo.status()
    result, ran = run(cli, [FIX, shell("touch made"), answer(PASS)], role="verifier")
    assert result.outcome is Outcome.FINISHED
    questions = numbered(Kind.CRITERION, ["add() adds"])
    assert read_verdict(result.reply, questions).passes(questions)
    assert repo.status() == before
    assert not any("PLANTED" in request for request in ran.requests)


@pytest.mark.parametrize("allow_shell", [False, True])
def test_claude_runs_other_commands_only_with_a_shell(allow_shell, run, repo):
    command = 'python3 -c \'open("made", "w")\''
    steps = [shell(command), say("Done.")]
    result, _ = run("claude", steps, checks=["python3 test_calc.py"], allow_shell=allow_shell)
    assert (repo.root / "made").exists() == allow_shell
    assert result.denials == (() if allow_shell else (f"Bash {command}",))


@both
def test_bad_key_halts_without_minutes_of_retries(cli, run):
    result, ran = run(cli, [refuse(401, {"type": "authentication_error", "message": "bad key"})])
    assert result.outcome is Outcome.BAD_KEY
    assert len(ran.requests) < 7


@pytest.mark.parametrize("wait", [120, 3 * 86_400])
def test_codex_usage_cap_gives_its_reset_time_in_any_zone(wait, run):
    reset = int(time.time()) + wait
    cap = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}
    result, _ = run("codex", [refuse(429, cap)], env={"TZ": "XXX-5:30"})
    assert result.outcome is Outcome.USAGE_CAP
    assert reset <= result.resets_at <= reset + 60


def test_claude_stops_at_its_budget(run):
    result, _ = run("claude", [shell("ls")], max_nanousd=1_000)
    assert result.outcome is Outcome.OVER_BUDGET
    assert result.nanousd > 1_000


@both
def test_overloaded_provider_is_waited_for(cli, run):
    steps = [refuse(503, {"type": "api_error", "message": "down"})]
    result, _ = run(cli, steps, env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    assert result.outcome is Outcome.UNAVAILABLE
