"""The keys that a log says it has had, from event 0 and its key changes alone.

This is only the log's own account. `trust` decides whether to believe it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import orjson

from .checkpoint import Checkpoint
from .genesis import first_key
from .note import FormatError, VerifierKey, decode_base64
from .violations import IllegalEvent, Report, Violation


@dataclass(frozen=True)
class Tenure:
    """A key signs every head from the event at `seq`, which names it, until the next change."""

    key: VerifierKey
    seq: int = 0
    root: bytes = b""
    """Of the tree just before `seq`."""
    endorsed: bool = False
    last_checkpoints: Sequence[Checkpoint] = ()
    lost_events: int = 0


def handover_text(old: VerifierKey, new: VerifierKey, seq: int, root: bytes) -> bytes:
    """What both keys sign. It fits one place in one history, and is no checkpoint's text."""
    return f"ralph key change\n{old}\n{new}\n{seq}\n{root.hex()}\n".encode()


class Succession:
    """False, and with no `key`, when event 0 names none."""

    def __init__(self, first: VerifierKey | None = None) -> None:
        self.tenures = [Tenure(first)] if first else []

    @classmethod
    def read(cls, events: Iterable[object], report: Report) -> Self:
        """From the bytes of event 0 and then of each key change. It stops at a faulty one."""
        remaining = iter(events)
        keys = cls(first_key(next(remaining, None)))
        try:
            for data in remaining:
                keys.admit(orjson.loads(data if isinstance(data, bytes) else b""))
        except IllegalEvent as error:
            report(Violation(error.rule, None, str(error)))
        except ValueError, TypeError, LookupError, AttributeError:
            report(Violation("key_change", None, "a key change is malformed"))
        return keys

    def __bool__(self) -> bool:
        return bool(self.tenures)

    @property
    def key(self) -> VerifierKey:
        return self.tenures[-1].key

    @property
    def origin(self) -> str:
        return self.key.name

    @property
    def origins(self) -> list[str]:
        """The first comes first, and the present one last."""
        return list(dict.fromkeys(tenure.key.name for tenure in self.tenures))

    @property
    def lost_events(self) -> int:
        return sum(tenure.lost_events for tenure in self.tenures)

    def has_had(self, key: VerifierKey) -> bool:
        return any(tenure.key.public == key.public for tenure in self.tenures)

    def signer_at(self, size: int) -> VerifierKey:
        return next(t.key for t in reversed(self.tenures) if t.seq < size or t.seq == 0)

    def left_at(self, origin: str) -> int | None:
        """The size at which a restore left an origin behind."""
        pairs = zip(self.tenures, self.tenures[1:], strict=False)
        return next((new.seq for old, new in pairs if old.key.name == origin != new.key.name), None)

    def disclosed(self, origin: str) -> Checkpoint | None:
        """The newest checkpoint of an abandoned origin that a restore has owned up to."""
        known = (c for t in self.tenures for c in t.last_checkpoints if c.origin == origin)
        return max(known, key=lambda checkpoint: checkpoint.size, default=None)

    def held_of(self, origin: str, size: int) -> int:
        """How many of an origin's events a log of `size` holds."""
        return size if origin == self.origin else self.left_at(origin) or 0

    def loss_around(self, size: int, checkpoint: Checkpoint) -> Checkpoint | None:
        """If the checkpoint lies within a disclosed loss, the one at which that loss ends."""
        last, held = self.disclosed(checkpoint.origin), self.held_of(checkpoint.origin, size)
        return last if last and held < checkpoint.size <= last.size else None

    def missing_from(self, size: int, checkpoint: Checkpoint) -> int:
        """At least how many of its events a log of `size` neither holds nor has disclosed."""
        origin, disclosed = checkpoint.origin, self.disclosed(checkpoint.origin)
        if origin not in self.origins and not disclosed:
            return max(checkpoint.size - size, 1)  # Another restore's, which began somewhere.
        held = self.held_of(origin, size)
        return max(checkpoint.size - max(held, disclosed.size if disclosed else 0), 0)

    def loss(self, size: int, checkpoints: Iterable[Checkpoint]) -> int:
        """Origins can share the events that are lost, so only the largest count is certain."""
        return max((self.missing_from(size, each) for each in checkpoints), default=0)

    def admit(self, change: Mapping[str, Any]) -> None:
        """Follow a `key.rotated` or a `ledger.restored`, given its fields."""
        try:
            self.tenures.append(self._next(change))
        except FormatError as error:
            raise IllegalEvent("key_change", str(error)) from None

    def _next(self, change: Mapping[str, Any]) -> Tenure:
        seq, root = change["seq"], bytes.fromhex(change["root"])
        _require(bool(self) and type(seq) is int and seq > self.tenures[-1].seq, "is out of order")
        old, new = self.key, VerifierKey.parse(change["key"])
        _require(not self.has_had(new), "brings back an earlier key")
        text, endorsement = handover_text(old, new, seq, root), change.get("endorsement")
        _require(_signs(new, change["signature"], text), "is not signed by the new key")
        endorsed = endorsement is not None
        _require(endorsement is None or _signs(old, endorsement, text), "has a false endorsement")
        if change["type"] == "key.rotated":
            _require(new.name == old.name, "changes the origin, which only a restore does")
            return Tenure(new, seq, root, endorsed)
        _require(change["type"] == "ledger.restored", "is of no known type")
        _require(new.name not in self.origins, "restores to an earlier origin")
        last = [Checkpoint.parse(note.encode()) for note in change["last_checkpoints"]]
        lost = self.loss(seq, last)
        _require(change["lost_events"] == lost, "miscounts the lost events")
        return Tenure(new, seq, root, endorsed, last, lost)


def _signs(key: VerifierKey, signature: str, text: bytes) -> bool:
    return key.verifies(decode_base64(signature, "a key change's signature"), text)


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise IllegalEvent("key_change", f"a key change {otherwise}")
