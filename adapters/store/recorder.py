"""What Ralph adds to the eventsourcing library's recorders: one locked transaction, and `seq`."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from eventsourcing.persistence import ApplicationRecorder, Notification, StoredEvent

from ...domain.ledger.content import Content
from ...domain.ledger.merkle import Node
from ...projections.tables import Row, Table
from . import inserts
from .snapshot import Snapshot

MOVE_HEAD = "UPDATE head SET note = ?"
ERASE = "DELETE FROM content WHERE seq = ?"


@dataclass(frozen=True, slots=True)
class Attachments:
    """What is stored in the same transaction as a run of new events."""

    first_seq: int
    contents: dict[int, Content]
    nodes: Sequence[Node]
    rows: Sequence[tuple[Table, Iterable[Row]]]
    head: bytes
    erased: Sequence[int] = ()
    """The content that the events redact."""


def batches(events: Sequence[StoredEvent], more: Attachments) -> Iterator[inserts.Batch]:
    """The new rows of one write. `MOVE_HEAD` completes it, unless it is the ledger's first."""
    numbered = enumerate(events, more.first_seq)
    rows = ((seq, e.originator_id, e.originator_version, e.topic, e.state) for seq, e in numbered)
    yield inserts.EVENTS, rows
    yield inserts.CONTENT, ((seq, *content) for seq, content in more.contents.items())
    yield inserts.TREE, more.nodes
    for table, changed in more.rows:
        yield inserts.upsert(table), changed
    if more.first_seq == 0:
        yield inserts.HEAD, [(more.head,)]


class Locking(Protocol):
    """One durable connection, in place of the library's pool and a transaction for each call."""

    @property
    def view(self) -> Snapshot: ...

    def locked(self) -> AbstractContextManager[Snapshot]:
        """Commits durably when the block ends well."""

    def create_tables(self) -> None: ...

    def release(self) -> None: ...


class LedgerRecorder(ApplicationRecorder):
    @property
    @abstractmethod
    def locking(self) -> Locking: ...

    def select_notifications(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> Sequence[Notification]:
        """A notification's id is the event's `seq`, where the library uses a rowid or a serial."""
        first = 0 if start is None else start + (not inclusive_of_start)
        end = first + limit if stop is None else min(first + limit, stop + 1)
        return [
            Notification(stream, version, topic, data, seq)
            for seq, stream, version, topic, data in self.locking.view.events(first, end)
            if not topics or topic in topics
        ]
