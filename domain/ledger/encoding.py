"""An event's bytes: one RFC 8785 object, with ASCII keys, no floats and no nulls."""

from msgspec import DecodeError
from msgspec.json import Encoder

MAX_EVENT_BYTES = 65_535

UNREADABLE = (DecodeError, UnicodeError, RecursionError)
"""What decoding raises for bytes that are no event."""

encode = Encoder(order="sorted").encode
