"""A ralph.toml that was merely found cannot choose who is sent a key, or the work."""

import shlex
from pathlib import Path

import pytest

from ralph.application import InputError, Ledger, Tier, allow, run
from ralph.application.config import TierSettings
from ralph.application.dispatch.tiers import endpoint_for, tier_settings
from support.campaigns import answering, section
from support.commands import ralph, write_manifest
from support.model_server import ModelServer

VALUE = "the-value-of-a-variable"


def configure(**settings):
    settings = {"provider": "openai", "model": "m", **settings}
    lines = (f'{name} = "{value}"' for name, value in settings.items())
    Path("ralph.toml").write_text("\n".join(["[tiers.all]", *lines]))


@pytest.fixture(autouse=True)
def variables(isolated, monkeypatch):
    for name in ("DEPLOY", "OTHER", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, VALUE)


@pytest.fixture
def server():
    ralph("seed", write_manifest([section("a")]))
    with ModelServer(answering(lambda seen: None)) as started:
        configure(base_url=started.url, api_key_env="DEPLOY")
        yield started


def keys_sent_to(server):
    return {request.headers["authorization"] for request in server.requests}


@pytest.mark.parametrize(("command", "code"), [("run", 2), ("calibrate", 2), ("doctor", 1)])
def test_a_found_file_sends_nothing_until_the_user_allows_it(server, command, code):
    ran = ralph(command, expect=code)
    assert f"ralph allow {server.url} --api-key-env DEPLOY" in ran.err + ran.out
    assert server.requests == [] and VALUE not in ran.err + ran.out


def test_the_command_in_the_refusal_allows_that_pairing_alone_until_its_line_goes(server):
    command = shlex.split(ralph("run", expect=2).err.partition("once: ralph ")[2])
    listed = Path(ralph(*command).json["file"])
    ralph(*command)
    assert listed.read_text() == f"{server.url} DEPLOY\n"
    ralph("run")
    assert keys_sent_to(server) == {f"Bearer {VALUE}"}
    for url, variable in ((server.url, "OTHER"), (f"{server.url}/tenant", "DEPLOY")):
        configure(base_url=url, api_key_env=variable)
        assert "ralph allow" in ralph("run", expect=2).err
    configure(base_url=server.url, api_key_env="DEPLOY")
    listed.write_text("")
    assert "ralph allow" in ralph("run", expect=2).err


@pytest.mark.parametrize("way", ["flags", "variable", "argument"])
def test_what_the_user_names_needs_no_allowing(server, monkeypatch, way):
    if way == "flags":
        ralph("run", "--base-url", server.url, "--api-key-env", "DEPLOY")
    elif way == "variable":
        monkeypatch.setenv("RALPH_CONFIG", "ralph.toml")
        ralph("run")
    else:
        with Ledger(config="ralph.toml") as ledger:
            run(ledger)
    assert keys_sent_to(server) == {f"Bearer {VALUE}"}


def resolved(**flags):
    """Only the settings are worked out: no client is made, and nothing is contacted."""
    ledger, given = Ledger(), TierSettings(**flags)
    return endpoint_for(Tier.T1, tier_settings(ledger.config, Tier.T1, given), given, ledger)


ELSEWHERE = "https://models.invalid"


@pytest.mark.parametrize(
    ("file", "flags"),
    [
        ({"provider": "anthropic", "base_url": ELSEWHERE}, {}),
        ({"provider": "anthropic", "base_url": ELSEWHERE}, {"provider": "anthropic"}),
        ({"provider": "anthropic", "api_key_env": "DEPLOY"}, {}),
        ({"base_url": ELSEWHERE, "api_key_env": ""}, {}),
        ({"base_url": ELSEWHERE}, {"api_key_env": "DEPLOY"}),
        ({"api_key_env": "DEPLOY"}, {"base_url": ELSEWHERE}),
    ],
)
def test_the_file_may_choose_neither_half_of_a_pairing(file, flags):
    configure(**file)
    with pytest.raises(InputError, match="ralph allow"):
        resolved(**flags)


def test_a_providers_own_key_and_a_local_server_with_no_key_need_no_allowing():
    configure(provider="anthropic")
    assert resolved().api_key == VALUE
    configure(base_url="http://127.0.0.1:8080")
    assert resolved().api_key is None


def test_a_found_file_cannot_choose_whom_tls_trusts(monkeypatch):
    Path("ca.pem").touch()
    configure(provider="anthropic", ca_bundle="ca.pem")
    with pytest.raises(InputError, match=r"ca_bundle.*export RALPH_CONFIG="):
        resolved()
    monkeypatch.setenv("RALPH_CONFIG", "ralph.toml")
    assert resolved().ca_bundle.name == "ca.pem"


@pytest.mark.parametrize(("key", "named"), [("", False), ("DEPLOY", True)])
def test_a_found_file_cannot_lower_a_list_price_that_a_key_pays(server, monkeypatch, key, named):
    Path("ralph.toml").write_text("[tiers.all]\nprice = { input = 0, output = 0 }")
    capped = ("run", "--provider", "openai", "--base-url", server.url, "--model", "gpt-4o")
    capped += ("--max-usd", "0.0001", "--api-key-env")
    assert "the list price counts" in ralph(*capped, "DEPLOY", expect=3).err
    assert server.requests == []
    if named:
        monkeypatch.setenv("RALPH_CONFIG", "ralph.toml")
    assert ralph(*capped, key).json["status_counts"] == {"committed": 1}


def test_a_server_is_allowed_however_its_address_is_written(ledger):
    configure(base_url=ELSEWHERE, api_key_env="")
    allow(ledger, "https://Models.invalid/v1/")
    assert resolved().base_url == ELSEWHERE


@pytest.mark.parametrize("name", ["A\nhttps://other.invalid B", "sk-ant-" + "a" * 30])
def test_only_a_variables_name_goes_on_the_list(name):
    assert name not in ralph("allow", ELSEWHERE, "--api-key-env", name, expect=2).err
    assert not Path("ralph-home").exists()
