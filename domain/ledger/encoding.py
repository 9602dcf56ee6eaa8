"""An event's bytes: one RFC 8785 object, with ASCII keys, no floats and no nulls."""

from typing import TYPE_CHECKING

import orjson

from ..errors import InputError

if TYPE_CHECKING:
    from .events import Event

MAX_EVENT_BYTES = 65_535

EventRow = tuple[int, str, int, str, bytes]
"""`seq`, stream, version and type as the store indexes them, then the bytes that are the truth."""


def encode(event: "Event") -> bytes:
    data = orjson.dumps(_members(event), default=_members, option=orjson.OPT_SORT_KEYS)
    if len(data) > MAX_EVENT_BYTES:
        raise InputError(f"a {event.type} event of {len(data):,} bytes is over the limit of 64 KiB")
    return data


def is_canonical(data: bytes) -> bool:
    """Whether bytes that decode as an event are the only way to write it."""
    again = orjson.dumps(orjson.loads(data), option=orjson.OPT_SORT_KEYS)
    return again == data and len(data) <= MAX_EVENT_BYTES


def _members(record: object) -> dict[str, object]:
    return {name: value for name, value in vars(record).items() if value is not None}
