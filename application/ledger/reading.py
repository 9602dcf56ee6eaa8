"""The quick reads' view: a few rows, whatever the ledger's size, and no heavy import."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from ...adapters.store.snapshot import Snapshot
from ...domain.jsontext import JsonObject
from ...domain.ledger import merkle
from ...domain.ledger.content import Content, Redacted, checked
from ...domain.ledger.trust import Assurance, Trust, check_head
from ...domain.ledger.violations import Refused, Violation, refuse
from . import claims


class Reading:
    """Refuses a head that does not verify. With no key known for it, `assurance` is `none`."""

    def __init__(self, snapshot: Snapshot, trust: Trust) -> None:
        self.snapshot = snapshot
        self.size = snapshot.size()
        self.keys = claims.succession(snapshot)

        def refuse_unless_stranger(violation: Violation) -> None:
            if trust.keys or violation.rule != "untrusted_key":
                refuse(violation)

        self.head = check_head(
            snapshot.heads(), self.keys, self.size, self.root_at, trust, refuse_unless_stranger
        )
        self.key = self.keys.key
        self.assurance = Assurance.SIGNED if self.head else Assurance.NONE

    def root_at(self, size: int) -> bytes | None:
        return merkle.range_hash(0, size, self.snapshot.subtree) if 0 < size <= self.size else None

    def event(self, seq: int) -> JsonObject:
        with damage_named(seq):
            return dict(orjson.loads(self.snapshot.event_bytes(seq) or b""))

    def is_erased(self, seq: int) -> bool:
        return claims.is_erased(self.snapshot, seq)

    def content(self, seq: int) -> Content:
        stored = self.snapshot.content(seq)
        if stored is None and self.is_erased(seq):
            raise Redacted(seq)
        return checked(seq, stored, self.event(seq).get("content"))

    def json(self, seq: int | None) -> Any:
        with damage_named(seq):
            return None if seq is None else orjson.loads(self.content(seq).body)

    def text(self, seq: int | None) -> str | None:
        return None if seq is None else self.content(seq).body.decode(errors="replace")

    def summary(self, name: str) -> Any:
        document = self.snapshot.summary(name)
        with damage_named():
            return orjson.loads(document if isinstance(document, bytes) else b"")


@contextmanager
def damage_named(seq: int | None = None) -> Iterator[None]:
    """Around code that takes stored rows to have the shape that Ralph gives them."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        rule, what = ("projection", "a derived table") if seq is None else ("event_format", "it")
        raise Refused(Violation(rule, seq, f"{what} is damaged")) from error
