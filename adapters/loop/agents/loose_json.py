"""Read a CLI's events. Its next version may print other shapes, so a wrong one reads as absent."""

import json
from typing import Any

from ....domain.jsontext import JsonObject


def event_in(line: bytes) -> JsonObject:
    try:
        return members(json.loads(line))
    except ValueError, RecursionError:
        return {}


def members(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[JsonObject]:
    return [members(each) for each in value] if isinstance(value, list) else []


def words(value: object) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def count(value: Any) -> int:
    return int(value) if type(value) in (int, float) and 0 <= value < 10**12 else 0
