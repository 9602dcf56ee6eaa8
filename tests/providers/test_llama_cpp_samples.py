"""Replies recorded from a real llama.cpp server, played back over loopback."""

import json

import pytest

from ralph.adapters.providers.endpoint import Endpoint
from ralph.domain.dispatch.calls import Usage
from ralph.domain.dispatch.terms import Defect
from support.model_server import ModelServer, Raw
from support.needs import shared
from support.provider_calls import KEY, failure_of, reply_to, using

REPLIES = {
    "chat-bounds": (None, Usage(58, 34, 57)),
    "chat-context-fills": (Defect.TRUNCATED, Usage(479, 33)),
    "chat-length": (Defect.TRUNCATED, Usage(58, 6, 57)),
    "chat-max-completion-tokens": (Defect.TRUNCATED, Usage(39, 3, 24)),
    "chat-maxlength-1000": (None, Usage(58, 8, 57)),
    "chat-maxlength-4000": (None, Usage(58, 27, 57)),
    "chat-no-schema": (None, Usage(58, 27, 57)),
    "chat-pattern-backslash-d": (None, Usage(58, 27, 57)),
    "chat-success": (None, Usage(58, 32)),
    "chat-success-cached": (None, Usage(58, 34, 57)),
    "chat-unknown-model": (Defect.TRUNCATED, Usage(58, 3, 24)),
    "messages-bearer": (Defect.TRUNCATED, Usage(58, 3, 57)),
    "messages-length": (Defect.TRUNCATED, Usage(58, 3, 57)),
    "messages-output-config": (None, Usage(58, 27, 57)),
    "messages-success": (Defect.TRUNCATED, Usage(45, 30, 3)),
}
FAILURES = {
    "chat-bad-key": "bad_key",
    "chat-bad-schema": "request_refused",
    "chat-context-overflow": "input_too_large",
    "chat-doubled-v1": "bad_endpoint",
    "chat-pattern-unanchored": "request_refused",
    "messages-bad-key": "bad_key",
    "messages-context-overflow": "input_too_large",
    "messages-count-tokens": "server_error",
}


def recorded(name):
    return json.loads(shared(f"samples/llama.cpp/{name}.json").read_text())


def played(name):
    sample = recorded(name)
    return Raw(sample["status"], sample["body"]), "openai" if "chat" in name else "anthropic"


@pytest.mark.parametrize("name", REPLIES)
def test_a_recorded_reply_is_read(name):
    reply = reply_to(*played(name))
    assert (reply.defect, reply.usage) == REPLIES[name]
    assert reply.model == "smol"
    assert reply.text


@pytest.mark.parametrize("name", FAILURES)
def test_a_recorded_error_is_classed(name):
    assert failure_of(*played(name)).failure == FAILURES[name]


def test_a_full_context_is_not_blamed_on_the_token_cap():
    assert "context size" in reply_to(*played("chat-context-fills"), max_tokens=200).detail


def test_the_recorded_list_gives_the_context_size():
    models = recorded("models")
    with ModelServer(lambda _: Raw(200, models)) as server:
        found = using(Endpoint("openai", server.url, KEY), lambda client: client.check("smol"))
    assert (found.model_listed, found.context_tokens) == (True, 2048)
