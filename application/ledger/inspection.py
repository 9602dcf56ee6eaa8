"""Quick reads of the log itself: its events, its signed head and its key."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import orjson

from ...adapters.keyring import public_pem
from ...domain.jsontext import JsonObject
from ...domain.ledger.merkle import leaf_hash
from ...domain.ledger.streams import EventRow
from .handle import Ledger
from .reading import damage_named

MAX_EVENTS_LISTED = 10_000
_HEADER = frozenset({"seq", "prev", "type", "at", "stream", "version", "actor"})


@dataclass(frozen=True)
class PublicKey:
    origin: str
    vkey: str
    pem: str
    assurance: str
    """`none` when the key is only what the ledger says of itself."""
    private_key_file: Path | None


def public_key(ledger: Ledger) -> PublicKey:
    with ledger.reading() as reading:
        key, file = reading.key, ledger.keyring.key_file(reading.key)
        private = file if file.exists() else None
        return PublicKey(key.name, str(key), public_pem(key), reading.assurance, private)


def checkpoint(ledger: Ledger) -> str:
    """The signed note of the ledger's head."""
    with ledger.reading() as reading:
        note = reading.snapshot.heads()[0]
        assert isinstance(note, bytes)
        return note.decode()


def raw_events(ledger: Ledger) -> Iterator[bytes]:
    """Every event's exact bytes, oldest first. Nothing is checked: that is for the reader."""
    with ledger.store.snapshot() as snapshot:
        for seq, *_, data in snapshot.events():
            with damage_named(seq):
                yield bytes(memoryview(data))


def events(ledger: Ledger, limit: int = 100) -> list[JsonObject]:
    """The newest events first."""
    with ledger.reading() as reading:
        return [listed(row) for row in reading.snapshot.newest_events(clamp(limit))]


def clamp(limit: int) -> int:
    return min(max(limit, 1), MAX_EVENTS_LISTED)


def listed(row: EventRow) -> JsonObject:
    """An event's own fields, and the original dispatcher's names for them."""
    seq, *_, data = row
    with damage_named(seq):
        event = orjson.loads(data)
        detail = {name: value for name, value in event.items() if name not in _HEADER}
        return {
            **event,
            "id": seq,
            "job_id": event.get("job"),
            "event": event["type"],
            "detail": orjson.dumps(detail).decode(),
            "created": datetime.fromisoformat(event["at"]).timestamp(),
            "prev_hash": event["prev"],
            "row_hash": leaf_hash(data).hex(),
        }
