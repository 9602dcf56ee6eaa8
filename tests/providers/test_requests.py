from dataclasses import replace

import pytest

from ralph.adapters.providers import anthropic, openai
from ralph.adapters.providers.endpoint import Endpoint
from support.model_server import ModelServer
from support.provider_calls import DIALECTS, KEY, REQUEST, call


def sent(provider, key=KEY, **settings):
    with ModelServer(lambda _: "{}") as server:
        call(Endpoint(provider, server.url, key, **settings))
    return server.requests[0]


def hosted_body(url, model="m"):
    return openai.body(Endpoint("openai", url, KEY), replace(REQUEST, model=model))


def test_a_messages_request_caches_only_the_system_block_and_has_nothing_refusable():
    request = sent("anthropic")
    assert request.path == "/v1/messages"
    assert request.headers["anthropic-version"] == "2026-10-21"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.headers["x-api-key"] == KEY
    assert request.body == {
        "model": "m",
        "max_tokens": 200,
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": '{"a":1}'}],
        "output_config": {"format": {"type": "json_schema", "schema": REQUEST.schema}},
    }


def test_anthropics_own_host_gets_one_key_header():
    headers = anthropic.headers(Endpoint("anthropic", "https://api.anthropic.com", KEY))
    assert set(headers) == {"anthropic-version", "authorization"}


def test_a_chat_request_has_only_what_every_compatible_server_accepts():
    request = sent("openai")
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.body == {
        "model": "m",
        "max_tokens": 200,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": '{"a":1}'},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": REQUEST.schema},
        },
    }


def test_the_schema_keeps_the_issues_before_the_verdict():
    schema = sent("anthropic").body["output_config"]["format"]["schema"]
    assert list(schema) == list(REQUEST.schema)
    assert list(schema["properties"]) == list(REQUEST.schema["properties"])


def test_openais_own_host_gets_the_new_token_cap_and_stores_nothing():
    body = hosted_body("https://api.openai.com")
    assert (body["max_completion_tokens"], body["store"]) == (200, False)
    assert "max_tokens" not in body


@pytest.mark.parametrize(
    ("model", "explicit"),
    [("gpt-6-luna", True), ("gpt-5.6-sol", True), ("gpt-5.5", False), ("gpt-4o", False)],
)
def test_openai_models_that_charge_for_cache_writes_cache_only_the_system_block(model, explicit):
    body = hosted_body("https://api.openai.com", model)
    assert ("prompt_cache_options" in body) is explicit
    assert ("prompt_cache_breakpoint" in str(body["messages"][0])) is explicit
    assert body["messages"][1]["content"] == REQUEST.user


def test_openrouter_is_told_not_to_compress_the_prompt():
    plugins = hosted_body("https://openrouter.ai/api")["plugins"]
    assert plugins == [{"id": "context-compression", "enabled": False}]


def test_token_field_overrides_the_default():
    body = sent("openai", token_field="max_completion_tokens").body
    assert body["max_completion_tokens"] == 200
    assert "max_tokens" not in body


def test_effort_is_sent_in_each_dialects_place():
    assert sent("anthropic", effort="low").body["output_config"]["effort"] == "low"
    assert sent("openai", effort="low").body["reasoning_effort"] == "low"


@pytest.mark.parametrize("provider", DIALECTS)
def test_the_schema_and_the_key_can_be_left_out(provider):
    request = sent(provider, key=None, structured_output=False)
    assert not {"output_config", "response_format"} & set(request.body)
    assert not {"authorization", "x-api-key"} & {name.lower() for name in request.headers}
    assert (request.system, request.message) == ("Be brief.", {"a": 1})
