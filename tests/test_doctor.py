import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from ralph.adapters.providers.transport import Transport
from support.commands import in_terminal, ralph
from support.model_server import HANG_UP, ModelServer, Raw

KEY = "local-key-123456"


def serving(*models, **entry):
    return lambda _: Raw(200, {"data": [{"id": model, **entry} for model in models]})


def findings(*flags, expect=0):
    diagnosis = ralph("doctor", *flags, expect=expect).json
    for finding in diagnosis["findings"]:
        assert bool(finding["next_step"]) == (finding["level"] != "ok")
    return diagnosis["findings"]


def found(check, *flags, expect=0):
    (only,) = [f for f in findings(*flags, expect=expect) if f["check"].split()[0] == check]
    return only


def at(server):
    return "--provider", "openai", "--base-url", server.url, "--model", "m"


def test_an_empty_folder_is_healthy_and_stays_empty(tmp_path):
    assert found("ledger")["level"] == "info"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flags", [(), ("--provider", "openai", "--model", "m")])
def test_no_default_host_is_contacted_unasked(monkeypatch, flags):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setattr(Transport, "send", lambda *_: pytest.fail("it made a request"))
    assert any(f["check"].startswith("endpoint") for f in findings(*flags))


def test_a_sound_setup_costs_one_free_request_and_no_event():
    ralph("init")
    before = ralph("checkpoint").out
    with ModelServer(serving("m")) as server:
        levels = {f["check"]: f["level"] for f in findings(*at(server))}
    for check in ("config", "ledger", "key", "permissions", "endpoint T1,T2,T3"):
        assert levels[check] == "ok"
    assert [request.method for request in server.requests] == ["GET"]
    assert ralph("checkpoint").out == before


@pytest.mark.parametrize(
    ("respond", "level", "next_step"),
    [
        (lambda _: Raw(401, {"error": {"message": f"{KEY} is wrong"}}), "failure", "valid key"),
        (lambda _: HANG_UP, "failure", "server is running"),
        (lambda _: Raw(200, "<html>"), "failure", "base URL"),
        (lambda _: Raw(429, {"error": {"message": "slow down"}}), "warning", "again"),
        (serving("another"), "warning", "model's name"),
        (serving("m", lifecycle="retired"), "failure", "current model"),
    ],
)
def test_each_trouble_at_an_endpoint_has_its_next_step(monkeypatch, respond, level, next_step):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(respond) as server:
        finding = found("endpoint", *at(server), expect=int(level == "failure"))
    assert finding["level"] == level
    assert next_step in finding["next_step"]
    assert KEY not in finding["detail"]


def test_each_configured_tier_is_asked_at_its_own_server():
    with ModelServer(serving("m", max_model_len=4096)) as local, ModelServer(serving()) as other:
        Path("ralph.toml").write_text(
            f'[tiers.all]\nprovider = "openai"\nmodel = "m"\nbase_url = "{local.url}"\n'
            f'context_tokens = 8192\n[tiers.t3]\nbase_url = "{other.url}"\n'
        )
        levels = {f["check"]: f["level"] for f in findings()}
    assert (levels["endpoint T1,T2"], levels["endpoint T3"]) == ("ok", "warning")
    assert levels["context T1,T2"] == "warning"


def test_a_dollar_cap_needs_a_price():
    ralph("init")
    ralph("budget", "--max-usd", 5)
    with ModelServer(serving("m")) as server:
        assert "tiers.t3.price" in str(findings(*at(server), expect=1))
        Path("ralph.toml").write_text("[tiers.all]\nprice = { input = 1, output = 2 }\n")
        assert found("price", *at(server))["level"] == "ok"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[run", "not valid TOML"),
        ("[run]\nmax_call = 1", "did you mean max_calls"),
        ("[kinds.scout]\ngated = false", "kinds.scout"),
    ],
)
def test_bad_config_is_a_finding(toml, cause):
    Path("ralph.toml").write_text(toml)
    assert cause in found("config", expect=1)["detail"]


def test_a_lost_key_is_a_failure(tmp_path):
    ralph("init")
    next(tmp_path.rglob("*.pem")).unlink()
    assert found("key", expect=1)["level"] == "failure"


def test_the_advice_on_an_open_key_file_mends_it(tmp_path):
    ralph("init")
    next(tmp_path.rglob("*.pem")).chmod(0o644)
    subprocess.run(found("permissions", expect=1)["next_step"], shell=True, check=True)
    assert found("permissions")["level"] == "ok"


def test_a_damaged_ledger_is_a_failure(ledger):
    ralph("init")
    with closing(sqlite3.connect(ledger.path)) as database, database:
        database.execute("DROP TABLE content")
    assert "ralph audit" in found("ledger", expect=1)["next_step"]
    ledger.path.write_text("not a database")
    assert found("ledger", expect=1)["level"] == "failure"


def test_a_forgotten_stop_is_a_warning():
    ralph("init")
    ralph("stop")
    assert "ralph resume" in found("queue")["next_step"]
    assert "Next: `ralph resume`" in in_terminal("doctor")


def test_absent_agents_are_only_information(tmp_path, monkeypatch):
    (tmp_path / "codex").touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [found(name)["level"] for name in ("git", "claude", "codex")] == ["info", "info", "ok"]
