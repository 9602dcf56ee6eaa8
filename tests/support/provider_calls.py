"""Make one call through the real HTTP client."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

import pytest

from ralph.adapters.providers.client import HttpClient
from ralph.adapters.providers.endpoint import Endpoint
from ralph.domain.dispatch.calls import CallFailed, Request
from ralph.domain.dispatch.contracts import Verdict, wire_schema
from ralph.domain.dispatch.terms import Tier
from support.model_server import ModelServer, Raw

KEY = "k3y/0123456789-abcdef"
DIALECTS = ["anthropic", "openai"]
REQUEST = Request(Tier.T3, "scout", "m", "Be brief.", '{"a":1}', wire_schema(Verdict), 200, 20.0)


def using(endpoint, work):
    async def run():
        async with aclosing(HttpClient(endpoint)) as client:
            return await work(client)

    return asyncio.run(run())


def call(endpoint, **changes):
    return using(endpoint, lambda client: client.complete(replace(REQUEST, **changes)))


def failed_call(endpoint, **changes):
    with pytest.raises(CallFailed) as raised:
        call(endpoint, **changes)
    return raised.value


def reply_to(answer, provider="openai", *, key=KEY, **changes):
    """What the client makes of an answer: a `Raw`, a model's text, or the body of a 200."""
    with ModelServer(lambda _: Raw(200, answer) if isinstance(answer, dict) else answer) as server:
        try:
            return call(Endpoint(provider, server.url, key), **changes)
        finally:
            assert len(server.requests) == 1


def failure_of(answer, provider="openai", **changes):
    with pytest.raises(CallFailed) as raised:
        reply_to(answer, provider, **changes)
    return raised.value


def chat(content="{}", finish="stop", usage=None, **message):
    return {
        "choices": [{"message": {"content": content, **message}, "finish_reason": finish}],
        "usage": usage or {"prompt_tokens": 10, "completion_tokens": 200},
    }


def message(stop="end_turn", **members):
    return {
        "content": [{"type": "text", "text": "{}"}],
        "stop_reason": stop,
        "usage": {"input_tokens": 10, "output_tokens": 200},
        **members,
    }
