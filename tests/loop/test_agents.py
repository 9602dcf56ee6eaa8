import json
import time
from datetime import UTC, datetime

import pytest

from ralph.adapters.loop.agents import Call, ClaudeCode, Codex, CommandAgent
from ralph.adapters.loop.agents.claude import ClaudeStream
from ralph.adapters.loop.agents.codex import CodexStream
from ralph.adapters.loop.processes import Finished
from ralph.domain.loop.results import Usage
from ralph.domain.loop.terms import Outcome, Role
from support.needs import shared

RECORDED = {
    Outcome.FINISHED: """
        claude-acceptedits-bash-denied claude-background-child claude-background-disabled
        claude-big-stdin claude-default-mode-edit claude-dontask-edit-denied claude-edit-and-commit
        claude-nested-env claude-readonly-schema claude-recommended-implementer
        claude-recommended-verifier claude-schema-not-followed claude-stdin-left-open
        claude-success-json claude-success-stream codex-429-then-ok codex-background-child
        codex-big-stdin codex-commit-in-sandbox codex-default-mode-edit codex-readonly-edit-denied
        codex-recommended-implementer codex-recommended-verifier codex-schema-not-followed
        codex-schema codex-shell-edit codex-success codex-text-only codex-unknown-model""",
    # The plain text is from a run without --json, which gives no proof that a turn ended.
    Outcome.FAILED: """
        claude-context-overflow claude-max-turns claude-prompt-starts-with-slash
        claude-schema-invalid claude-server-silent claude-sigint-in-tool claude-sigkill-in-tool
        claude-sigterm-in-tool codex-plain-text codex-server-silent codex-sigkill-in-tool
        codex-sigterm-in-tool codex-stdin-left-open""",
    Outcome.OVER_BUDGET: "claude-max-budget",
    Outcome.USAGE_CAP: "claude-429-usage-cap codex-429-usage-cap",
    Outcome.UNAVAILABLE: """
        claude-429 claude-429-default-retries claude-429-long-retry-after claude-529 codex-429""",
    Outcome.BAD_KEY: "claude-401 claude-401-default-retries claude-no-key codex-401 codex-no-key",
    Outcome.NO_CREDIT: "claude-credit-low codex-429-quota",
    Outcome.CANNOT_START: """
        claude-skip-permissions-as-root claude-stream-without-verbose claude-variadic-eats-prompt
        codex-full-auto codex-huge-stdin codex-not-git""",
}
RECORDED_AT = datetime(2027, 1, 2, 12, 46, tzinfo=UTC)


def replayed(name):
    sample = json.loads(shared(f"samples/agents/{name}.json").read_text())
    stream = ClaudeStream() if name.startswith("claude") else CodexStream()
    for line in sample["stdout"]:
        stream.read(line.encode())
    ran = Finished(sample["exit_code"], False, "\n".join(sample["stdout"]), sample["stderr"], 0)
    return stream.result(ran) if name.startswith("claude") else stream.result(ran, RECORDED_AT)


def test_every_recorded_output_is_classed_rightly():
    expected = {name: outcome for outcome, names in RECORDED.items() for name in names.split()}
    results = {file.stem: replayed(file.stem) for file in shared("samples/agents").glob("*.json")}
    assert {name: result.outcome for name, result in results.items()} == expected
    assert all(bool(r.detail) != (r.outcome is Outcome.FINISHED) for r in results.values())
    assert {name for name, result in results.items() if result.denials} == {
        "claude-acceptedits-bash-denied",
        "claude-default-mode-edit",
        "claude-dontask-edit-denied",
        "codex-default-mode-edit",
        "codex-readonly-edit-denied",
        "codex-recommended-verifier",
    }


def test_cost_and_tokens_are_read_and_an_unknown_cost_is_not_zero():
    claude = replayed("claude-recommended-verifier")
    assert claude.nanousd == 10_080_000
    assert claude.usage == Usage(input_tokens=2400, output_tokens=100, cache_read_tokens=400)
    assert json.loads(claude.reply)["summary"] == "add() subtracts"
    assert replayed("claude-sigterm-in-tool").nanousd is None
    codex = replayed("codex-recommended-implementer")
    assert codex.usage == Usage(input_tokens=3000, output_tokens=150, cache_read_tokens=600)
    assert (codex.reply, codex.nanousd) == ("Fixed add().", None)


def test_usage_caps_say_when_they_lift(monkeypatch):
    assert replayed("claude-429-usage-cap").resets_at == 1798901164
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        resets_at = replayed("codex-429-usage-cap").resets_at
    time.tzset()
    assert 0 <= resets_at - 1798901023 <= 60


@pytest.mark.parametrize(
    "line",
    [
        b"[" * 100_000,
        b'"\xff',
        b'{"type": "assistant", "message": {"content": [3, {"type": "tool_use", "input": 1}]}}',
        b'{"type": "result", "total_cost_usd": NaN, "modelUsage": {"m": 1}, "result": "\\ud800"}',
        b'{"type": "turn.failed", "error": "text", "usage": {"input_tokens": -1}}',
    ],
    ids=range(5),
)
def test_output_of_an_unknown_shape_is_a_failure_and_no_crash(line):
    claude, codex = ClaudeStream(), CodexStream()
    claude.read(line)
    codex.read(line)
    ran = Finished(0, False, "", "", 0)
    for result in (claude.result(ran), codex.result(ran, RECORDED_AT)):
        assert json.loads(result.model_dump_json())["outcome"] == "failed"


def test_codex_is_priced_only_for_a_listed_model(repo, runner):
    ending = {"type": "turn.completed", "usage": {"input_tokens": 1000, "output_tokens": 100}}
    repo.hook(f"#!/bin/sh\necho '{json.dumps(ending)}'", "fake")
    agent = Codex("gpt-4o", program=str(repo.root / "fake"))
    assert agent.run(runner, Call(Role.FIXER, "", 30)).nanousd == 1000 * 2_500 + 100 * 10_000
    assert agent.reports_cost
    assert not Codex().reports_cost
    assert not Codex("my-own-model").reports_cost


@pytest.mark.parametrize("kind", [ClaudeCode, Codex])
def test_missing_cli_halts(kind, runner):
    agent = kind(program="no-such-agent")
    result = agent.run(runner, Call(Role.IMPLEMENTER, "", 30))
    assert result.outcome.halts
    assert "no-such-agent" in result.detail
    assert "npm install" in agent.problem()


def test_command_gets_its_role_the_root_and_a_long_prompt(runner):
    agent = CommandAgent('echo "$RALPH_ROLE $PWD" $(wc -c); echo aside >&2')
    result = agent.run(runner, Call(Role.FIXER, "x" * 300_000, 30))
    assert (result.outcome, result.reply) == (Outcome.FINISHED, f"fixer {runner.root} 300000\n")
    assert "aside" in result.transcript


@pytest.mark.parametrize(
    ("command", "timeout", "outcome"),
    [
        ("echo done; exit 1", 30, Outcome.FAILED),
        ("kill -9 $$", 30, Outcome.FAILED),
        ("exit 75", 30, Outcome.UNAVAILABLE),
        ("no-such-agent", 30, Outcome.CANNOT_START),
        ("sleep 60", 0.2, Outcome.TIMED_OUT),
    ],
)
def test_command_is_classed_by_how_it_ends(command, timeout, outcome, runner):
    assert CommandAgent(command).run(runner, Call(Role.FIXER, "", timeout)).outcome is outcome
