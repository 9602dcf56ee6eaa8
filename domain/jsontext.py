"""JSON with one meaning: a strict reader, and a writer that gives equal values equal bytes."""

import json
import math
from collections.abc import Iterable
from typing import Any, NoReturn

import orjson

JsonObject = dict[str, Any]


class JsonError(ValueError):
    """The text or value is not JSON that every reader would understand in the same way."""


def canonical(value: object) -> bytes:
    """Sorted keys and no whitespace. With ASCII keys and no floats this is RFC 8785."""
    try:
        written = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError as error:
        raise JsonError(str(error)) from None
    # orjson's bytes keep their whole 4 KB buffer, which adds up over many small jobs.
    return memoryview(written).tobytes() if len(written) < 2048 else written


def parse(text: str | bytes) -> Any:
    """Read JSON, refusing repeated keys, NaN, infinity and runaway nesting."""
    try:
        if isinstance(text, bytes):
            return json.loads(text, **_STRICT)
        return _DECODER.decode(text)
    except RecursionError:
        raise JsonError("it is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise JsonError(f"line {error.lineno}, column {error.colno}: {_why(error)}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise JsonError(f"line {line}: the text is not UTF-8; save it as UTF-8") from None


def has_more_values(document: object, limit: int) -> bool:
    """Ask before validating: a fault in each of a million values takes gigabytes to describe."""
    waiting = [document]
    while waiting and limit >= 0:
        if isinstance(node := waiting.pop(), dict | list) and (limit := limit - len(node)) >= 0:
            waiting += node.values() if isinstance(node, dict) else node
    return limit < 0


def path(steps: Iterable[str | int]) -> str:
    """Name a place in a document, as in `evidence[0].url`."""
    named = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in steps)
    return named.removeprefix(".")


def _why(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 3]
    if before.endswith(",") and after.startswith(("}", "]")):
        return "JSON allows no comma before a closing bracket"
    if after.startswith(("//", "/*", "#")):
        return "JSON allows no comments"
    if after == "```":
        return "a Markdown code fence is not JSON"
    return error.msg


def _object(pairs: list[tuple[str, Any]]) -> JsonObject:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise JsonError(f"the key {key[:60]!a} appears twice in one object")
            seen.add(key)
    return members


def _integer(literal: str) -> int:
    if len(literal) > 20 or not -(2**63) <= (number := int(literal)) < 2**64:
        raise JsonError(f"the integer {literal[:24]} does not fit in 64 bits; write it as text")
    return number


def _float(literal: str) -> float:
    if math.isinf(number := float(literal)):
        _not_finite(literal)
    return number


def _not_finite(literal: str) -> NoReturn:
    raise JsonError(f"{literal[:24]} is not a finite number")


_STRICT: dict[str, Any] = {
    "object_pairs_hook": _object,
    "parse_int": _integer,
    "parse_float": _float,
    "parse_constant": _not_finite,
}
_DECODER = json.JSONDecoder(**_STRICT)
