"""The OpenAI chat completions format, as OpenAI and compatible servers speak it."""

import re

from ...domain.dispatch.calls import Request, Usage
from ...domain.jsontext import JsonObject
from . import fields
from .dialect import Completion, Stop
from .endpoint import Endpoint

PATH = "chat/completions"

_OPENAI_HOST = re.compile(r"(.+\.)?api\.openai\.com|.+\.openai\.azure\.com")
_OPENROUTER_HOST = re.compile(r"(.+\.)?openrouter\.ai")
_STOPS = {
    "stop": Stop.FINISHED,
    "length": Stop.TOKEN_CAP,
    "content_filter": Stop.REFUSED,
    "error": Stop.SERVER_FAILED,
}


def headers(endpoint: Endpoint) -> dict[str, str]:
    return {"authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}


def body(endpoint: Endpoint, request: Request) -> JsonObject:
    """No temperature: reasoning models refuse one, and any URL may be a gateway to such a model."""
    at_openai = _OPENAI_HOST.fullmatch(endpoint.host)
    # OpenAI's reasoning models refuse the old name. Ollama ignores the new, and Mistral refuses it.
    token_field = endpoint.token_field or ("max_completion_tokens" if at_openai else "max_tokens")
    sent: JsonObject = {
        "model": request.model,
        token_field: request.max_tokens,
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.user},
        ],
    }
    if endpoint.structured_output:
        sent["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": request.schema},
        }
    if endpoint.effort:
        sent["reasoning_effort"] = endpoint.effort
    if at_openai:
        sent["store"] = False
    if endpoint.host.endswith("api.openai.com") and _charges_for_cache_writes(request.model):
        # Left to itself it would cache, at a premium, evidence that is sent only once.
        sent["prompt_cache_options"] = {"mode": "explicit"}
        sent["messages"][0]["content"] = [
            {
                "type": "text",
                "text": request.system,
                "prompt_cache_breakpoint": {"mode": "explicit"},
            }
        ]
    if _OPENROUTER_HOST.fullmatch(endpoint.host):
        # This plugin would cut the middle out of a long prompt.
        sent["plugins"] = [{"id": "context-compression", "enabled": False}]
    return sent


def _charges_for_cache_writes(model: str) -> bool:
    version = re.match(r"gpt-(\d)(?:\.(\d{1,2}))?(?:-|$)", model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def usage(document: JsonObject) -> Usage | None:
    counts = fields.members(document.get("usage"))
    cache = fields.members(counts.get("prompt_tokens_details"))
    return fields.usage(
        counts.get("prompt_tokens"),
        counts.get("completion_tokens"),
        cache.get("cached_tokens"),
        cache.get("cache_write_tokens"),
    )


def completion(document: JsonObject) -> Completion | None:
    choices = fields.objects(document.get("choices"))
    if not choices:
        return None
    message = fields.members(choices[0].get("message"))
    why = fields.text(choices[0].get("finish_reason")) or "null"
    stop = _STOPS.get(why, Stop.UNEXPECTED)
    if refusal := fields.text(message.get("refusal")):
        stop, why = Stop.REFUSED, refusal
    content = message.get("content")
    reasoning = fields.text(message.get("reasoning") or message.get("reasoning_content"))
    return Completion(fields.text(content) or fields.block_text(content), stop, why, reasoning)
