"""Read a server's JSON, in which any member may be missing or of the wrong type."""

import json
from typing import Any

from ...domain.dispatch.calls import Usage
from ...domain.jsontext import JsonObject

_MAX_COUNT = 2**40


def document(body: bytes) -> JsonObject:
    """Lenient on purpose: an oddity in the envelope must not lose a reply that was paid for."""
    try:
        return members(json.loads(body.decode("utf-8-sig", errors="replace")))
    except ValueError, RecursionError:
        return {}


def members(value: Any) -> JsonObject:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[JsonObject]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def block_text(blocks: Any, kind: str = "text") -> str:
    return "".join(text(block.get(kind)) for block in objects(blocks) if block.get("type") == kind)


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= _MAX_COUNT


def usage(prompt: Any, output: Any, cache_read: Any, cache_write: Any) -> Usage | None:
    """None unless the counts are believable. Servers that do not count report a prompt of 0."""
    counts = (prompt, output, cache_read or 0, cache_write or 0)
    if all(map(is_count, counts)) and prompt > 0 and counts[2] + counts[3] <= prompt:
        return Usage(*counts)
    return None
