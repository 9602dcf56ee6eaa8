"""The quick reads' view: a few rows, whatever the ledger's size, and no heavy import."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from ...adapters.store.snapshot import Snapshot
from ...domain.jsontext import JsonObject
from ...domain.ledger import merkle
from ...domain.ledger.content import Content, checked
from ...domain.ledger.genesis import first_key
from ...domain.ledger.trust import Assurance, Trust, check_head
from ...domain.ledger.violations import Refused, Violation, refuse


class Reading:
    """Refuses a head that does not verify. With no key known for it, `assurance` is `none`."""

    def __init__(self, snapshot: Snapshot, trust: Trust) -> None:
        self.snapshot = snapshot
        self.size = snapshot.size()
        key = first_key(snapshot.event_bytes(0))

        def refuse_unless_stranger(violation: Violation) -> None:
            if trust.keys or violation.rule != "untrusted_key":
                refuse(violation)

        def root_at(size: int) -> bytes | None:
            return merkle.range_hash(0, size, snapshot.subtree) if size else None

        head = check_head(snapshot.heads(), key, self.size, root_at, trust, refuse_unless_stranger)
        assert key is not None
        self.key = key
        self.assurance = Assurance.SIGNED if head else Assurance.NONE

    def event(self, seq: int) -> JsonObject:
        with damage_named(seq):
            return dict(orjson.loads(self.snapshot.event_bytes(seq) or b""))

    def content(self, seq: int) -> Content:
        return checked(seq, self.snapshot.content(seq), self.event(seq).get("content"))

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
