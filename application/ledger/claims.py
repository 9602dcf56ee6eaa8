"""What a snapshot says of itself, found by index. Only a full pass proves it to be all."""

import orjson

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger import streams
from ...domain.ledger.succession import Succession


def succession(snapshot: Snapshot) -> Succession:
    """A faulty change is not followed, and so the head's signature will fail."""
    changes = (data for *_, data in snapshot.stream(streams.KEYS))
    return Succession.read([snapshot.event_bytes(0), *changes], lambda _: None)


def is_erased(snapshot: Snapshot, seq: int) -> bool:
    try:
        stream = orjson.loads(snapshot.event_bytes(seq) or b"")["stream"]
        return any(
            erased["seq"] == seq
            for *_, data in snapshot.stream(streams.redactions_of(stream))
            for erased in orjson.loads(data)["erased"]
        )
    except ValueError, TypeError, LookupError:
        return False
