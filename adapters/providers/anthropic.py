"""The Anthropic Messages format."""

from ...domain.dispatch.calls import Request, Usage
from ...domain.jsontext import JsonObject
from . import fields
from .dialect import Completion, Stop
from .endpoint import ANTHROPIC_HOST, Endpoint

PATH = "messages"

_VERSION = "2026-10-21"
_STOPS = {
    "end_turn": Stop.FINISHED,
    "max_tokens": Stop.TOKEN_CAP,
    "model_context_window_exceeded": Stop.CONTEXT_FULL,
    "refusal": Stop.REFUSED,
    "schema_enforcement_failed": Stop.SCHEMA_FAILED,
}


def headers(endpoint: Endpoint) -> dict[str, str]:
    sent = {"anthropic-version": _VERSION}
    if endpoint.api_key:
        sent["authorization"] = f"Bearer {endpoint.api_key}"
        if endpoint.host != ANTHROPIC_HOST:  # a compatible server may know only the older header
            sent["x-api-key"] = endpoint.api_key
    return sent


def body(endpoint: Endpoint, request: Request) -> JsonObject:
    """Current models refuse a temperature, a prefill and most `thinking` settings."""
    sent: JsonObject = {
        "model": request.model,
        "max_tokens": request.max_tokens,
        # A job's evidence is sent once, so caching it would pay the write premium for nothing.
        "system": [
            {"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}
        ],
        "messages": [{"role": "user", "content": request.user}],
    }
    output: JsonObject = {}
    if endpoint.structured_output:
        output["format"] = {"type": "json_schema", "schema": request.schema}
    if endpoint.effort:
        output["effort"] = endpoint.effort
    if output:
        sent["output_config"] = output
    return sent


def usage(document: JsonObject) -> Usage | None:
    """Here `input_tokens` leaves out what was read from or written to the cache."""
    counts = fields.members(document.get("usage"))
    read = counts.get("cache_read_input_tokens") or 0
    written = counts.get("cache_creation_input_tokens") or 0
    parts = [counts.get("input_tokens", -1), read, written]
    if not all(map(fields.is_count, parts)):
        return None
    return fields.usage(sum(parts), counts.get("output_tokens"), read, written)


def completion(document: JsonObject) -> Completion | None:
    blocks = document.get("content")
    if not isinstance(blocks, list):
        return None
    why = fields.text(document.get("stop_reason")) or "null"
    stop = _STOPS.get(why, Stop.UNEXPECTED)
    if stop is Stop.REFUSED:
        details = fields.members(document.get("stop_details"))
        category = fields.text(details.get("category")) or "none"
        why = f"category {category}. {fields.text(details.get('explanation'))}"
    return Completion(fields.block_text(blocks), stop, why, fields.block_text(blocks, "thinking"))
