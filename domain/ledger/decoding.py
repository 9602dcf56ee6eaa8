"""All that can be learnt of a stored event from its own bytes, before it is given a place."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from .batches import batches
from .encoding import MAX_EVENT_BYTES, UNREADABLE, encode
from .events import Event
from .merkle import leaf_hash
from .streams import EventRow

Decode = Callable[[bytes], Event]
Decoded = tuple[EventRow, Event | str, bool, bytes]
"""A row, its event or else why it has none, whether its bytes are canonical, and its leaf."""


def decoded(rows: Iterable[EventRow], decode: Decode) -> Iterator[Decoded]:
    return chain.from_iterable(_decode_batch(batch, decode) for batch in batches(iter(rows)))


def _decode_batch(rows: list[EventRow], decode: Decode) -> Iterator[Decoded]:
    stored = [row[4] for row in rows]
    events = [_event_in(data, decode) for data in stored]
    canonical = [
        encode(event) == data and len(data) <= MAX_EVENT_BYTES
        for event, data in zip(events, stored, strict=True)
    ]
    leaves = [leaf_hash(data if type(data) is bytes else b"") for data in stored]
    return zip(rows, events, canonical, leaves, strict=True)


def _event_in(data: object, decode: Decode) -> Event | str:
    if type(data) is not bytes:
        return "it is not stored as bytes"
    try:
        return decode(data)
    except UNREADABLE as error:
        return f"it is not a valid event: {error!s:.200}"
