"""Flags, then the environment, then `ralph.toml`, then defaults."""

import re
from pathlib import Path

import pytest

from support.campaigns import answering, assembly, section
from support.commands import ralph, write_manifest
from support.model_server import ModelServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-hosted-key")
    ralph("seed", write_manifest([section("a"), assembly("all", ["a"])]))
    with ModelServer(answering()) as serving:
        yield serving


def test_local_workers_and_a_hosted_critic_each_get_only_their_own_settings(server):
    with ModelServer(answering()) as hosted:
        Path("ralph.toml").write_text(
            f'[tiers.all]\nprovider = "openai"\nbase_url = "{server.url}"\nmodel = "local"\n'
            f'[tiers.t3]\nprovider = "anthropic"\nbase_url = "{hosted.url}"\nmax_tokens = 999\n'
        )
        ralph("allow", hosted.url, "--api-key-env", "ANTHROPIC_API_KEY")
        ralph("run")
    assert [(each.model, each.path) for each in server.requests] == 2 * [
        ("local", "/v1/chat/completions")
    ]
    assert "the-hosted-key" not in str([dict(each.headers) for each in server.requests])
    (review,) = hosted.requests
    assert (review.model, review.body["max_tokens"]) == ("claude-opus-5-6", 999)


def test_the_environment_beats_the_file_and_a_flag_beats_both(server, monkeypatch):
    Path("ralph.toml").write_text(
        f'run.max_calls = 1\n[tiers.all]\nprovider = "openai"\nbase_url = "{server.url}"\n'
        'model = "from-file"\n'
    )
    monkeypatch.setenv("RALPH_T2_MODEL", "from-env")
    monkeypatch.setenv("RALPH_T3_MODEL", "from-env")
    ralph("run", expect=3)
    ralph("run", expect=3)
    ralph("run", "--model", "from-flag")
    assert [each.model for each in server.requests] == ["from-file", "from-env", "from-flag"]


def test_an_openai_compatible_server_has_no_default_model(server):
    refused = ralph("run", "--provider=openai", "--base-url", server.url, expect=2)
    assert "RALPH_T1_MODEL" in refused.err and server.requests == []
    assert "--provider" in ralph("run", expect=2).err


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("[tiers.t1]\nmodle = 'x'", "tiers.t1.modle is not a known key; did you mean model?"),
        ("[tiers.T1]", "did you mean t1?"),
        ("[polcy]", "did you mean policy?"),
        ("max_usd = 3", "did you mean run.max_usd?"),
        ("[run]\nmax-calls = 3", "did you mean max_calls?"),
        ("[tiers.all]\napi_key = 'hunter2'", "name their variable in api_key_env"),
        ("[policy]\npass_risk = 30", "policy.pass_risk should be less than or equal to 1"),
        ("[run]\nmax_calls = '5'", "run.max_calls should be a valid integer"),
        ("[tiers.t1]\nprice = { input = 1 }", "tiers.t1.price.output is missing"),
        ("kinds.scout.gated = false", "always reviewed"),
        ("[run\n", "line 1"),
    ],
)
def test_a_mistake_in_the_file_is_named_and_nothing_is_created(toml, words):
    Path("ralph.toml").write_text(toml)
    error = ralph("init", expect=2).err
    assert words in error and "ralph.toml" in error and "hunter2" not in error
    assert not Path("ralph.db").exists()


def test_init_writes_a_commented_file_once_and_its_rules_are_the_defaults():
    before = ralph("init").json["event_log"]
    template = Path("ralph.toml").read_text()
    policy = re.search(r"^\[policy\]\n(# \w+ = .*\n)+", template, re.MULTILINE)[0]
    Path("ralph.toml").write_text(uncommented := policy.replace("\n# ", "\n"))
    assert "pass_risk = " in uncommented and ralph("init").json["event_log"] == before
    assert Path("ralph.toml").read_text() == uncommented


def test_a_key_and_a_price_do_not_follow_a_tier_to_another_host(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-hosted-key")
    Path("ralph.toml").write_text(
        '[tiers.all]\nprovider = "openai"\nbase_url = "http://127.0.0.1:1"\nmodel = "m"\n'
        "price = { input = 0, output = 0 }\n"
    )
    assert "price" in ralph("run", "--base-url", server.url, "--max-usd", 1, expect=2).err
    ralph("run", "--base-url", server.url)
    assert len(server.requests) == 3
    assert not any("authorization" in request.headers for request in server.requests)


def test_one_base_url_for_tiers_of_different_providers_is_refused(server):
    Path("ralph.toml").write_text(
        'tiers.all = { provider = "openai", model = "m" }\ntiers.t3.provider = "anthropic"\n'
    )
    assert "different providers" in ralph("run", "--base-url", server.url, expect=2).err
    assert server.requests == []
