"""Preflight is a pure function: nothing here opens a connection."""

import pytest

from ralph.adapters.providers.endpoint import resolve_endpoint
from ralph.domain.errors import InputError
from support.provider_calls import KEY

KEYS = {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}


def resolve(provider="openai", base_url=None, api_key_env=None, environ=KEYS, **settings):
    return resolve_endpoint(
        provider, base_url=base_url, api_key_env=api_key_env, environ=environ, **settings
    )


def refusal(*args, **settings):
    with pytest.raises(InputError) as raised:
        resolve(*args, **settings)
    assert KEY not in str(raised.value)
    return str(raised.value)


def test_each_provider_has_a_default_url_and_key_variable():
    hosted = resolve("anthropic", environ={"ANTHROPIC_API_KEY": KEY})
    assert (hosted.url("messages"), hosted.api_key) == (
        "https://api.anthropic.com/v1/messages",
        KEY,
    )
    local = resolve(environ={})
    assert (local.base_url, local.api_key) == ("http://127.0.0.1:8000", None)


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1\n"])
def test_spellings_of_one_base_url_are_one_endpoint(ending):
    endpoint = resolve(base_url=f"HTTPS://Models.example/api{ending}")
    assert endpoint.url("models") == "https://models.example/api/v1/models"
    assert {endpoint} == {resolve(base_url="https://models.example/api")}


@pytest.mark.parametrize("path", ["/v1beta/openai", "/api/paas/v4", "/client/v4/ai/v1"])
def test_a_hosts_own_version_is_kept(path):
    base = f"https://models.example{path}"
    assert resolve(base_url=base).url("models") == f"{base}/models"


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8080",
        "ftp://models.example",
        "https://models.example:port",
        "https://a..example",
        "http://[::1",
        "https://me:hunter2@models.example",
        "https://models.example?key=hunter2",
        "https://models.example/#hunter2",
        "https://models.example/sk-ant-hunter2hunter2hunter2",
    ],
)
def test_an_unusable_base_url_is_refused_and_not_repeated(url):
    said = refusal(base_url=url)
    assert "base URL" in said
    assert "hunter2" not in said


@pytest.mark.parametrize("saved", [f"{KEY}\n", f" {KEY}\r\n", f"\ufeff{KEY}"])
def test_a_key_works_as_editors_save_it(saved):
    assert resolve(environ={"OPENAI_API_KEY": saved}).api_key == KEY


@pytest.mark.parametrize("saved", [f"{KEY}\nmore", f"Bearer {KEY}", f"{KEY}é"])
def test_an_unusable_key_is_refused_by_its_variable(saved):
    assert "OPENAI_API_KEY" in refusal(environ={"OPENAI_API_KEY": saved})


@pytest.mark.parametrize("key", [KEY, "gsk_aB3dE5fG7hJ9", "A1B2C3D4E5F6A7B8C9D0E1F2"])
def test_a_key_given_as_the_variables_name_is_not_repeated(key):
    said = refusal(api_key_env=key)
    assert "not the key itself" in said
    assert key not in said


def test_a_missing_key_is_refused_unless_that_is_on_purpose():
    assert "ANTHROPIC_API_KEY" in refusal("anthropic", environ={})
    assert "needs a key" in refusal("anthropic", api_key_env="")
    assert "MY_KEY" in refusal(base_url="https://models.example", api_key_env="MY_KEY")
    assert resolve(base_url="http://models.example", api_key_env="").api_key is None
    assert resolve("anthropic", "http://localhost:8080", "").api_key is None


@pytest.mark.parametrize("host", ["models.example", "192.0.2.1", "127.0.0.1.example", "0.0.0.0"])
def test_no_key_goes_in_cleartext_to_another_host(host):
    assert "cleartext" in refusal(base_url=f"http://{host}:8000")


@pytest.mark.parametrize("host", ["127.0.0.1", "LOCALHOST", "[::1]"])
def test_a_key_may_go_in_cleartext_to_loopback(host):
    assert resolve(base_url=f"http://{host}:8000").api_key == KEY


def test_no_key_goes_in_cleartext_through_a_proxy():
    environ = {**KEYS, "RALPH_HTTPS_PROXY": "http://127.0.0.1:3128"}
    assert "through the proxy" in refusal(environ=environ)


def test_a_remote_proxy_serves_hosted_tiers_and_leaves_local_ones_alone():
    proxy = "http://me:hunter2@proxy.example:3128"
    environ = {**KEYS, "RALPH_HTTPS_PROXY": proxy}
    hosted = resolve("anthropic", environ=environ)
    assert hosted.proxy == proxy
    assert resolve(environ=environ).proxy is None
    assert KEY not in repr(hosted)
    assert "hunter2" not in repr(hosted)


def test_a_bad_setting_is_refused_by_name(tmp_path):
    assert "provider" in refusal("antropic")
    assert "effort" in refusal("anthropic", effort="minimal")
    assert "token_field" in refusal(token_field="model")
    assert "ca_bundle" in refusal(ca_bundle=tmp_path / "absent.pem")
    assert "RALPH_HTTPS_PROXY" in refusal(environ={"RALPH_HTTPS_PROXY": "socks5://p.example"})
