"""The eventsourcing library's SQLite recorder, with one locked transaction that `save` joins."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from eventsourcing.persistence import Notification, StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore

from ...domain.ledger.content import Content
from ...domain.ledger.merkle import Node
from ...projections.tables import Row, Table
from .connection import connect_to_write, named_errors
from .snapshot import Snapshot
from .sqlite import SqliteStore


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


class LockedDatastore(SQLiteDatastore):
    """One durable connection in place of the library's pool of deferred transactions."""

    def __init__(self, store: SqliteStore) -> None:
        super().__init__(str(store), originator_id_type="text")
        self._store = store
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def locked(self) -> Iterator[Snapshot]:
        """Commits durably when the block ends well."""
        with self._store.write_lock(), named_errors(self._store.path):
            if self._connection is None:
                self._connection = connect_to_write(self._store.path)
            self._connection.execute("BEGIN IMMEDIATE")
            self.view = Snapshot(self._connection, self._store.path)
            with self._connection:
                yield self.view

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[SQLiteCursor]:
        assert self.view.connection.in_transaction
        cursor = self.view.connection.cursor()
        cursor.row_factory = sqlite3.Row
        yield SQLiteCursor(cursor)

    def release(self) -> None:
        """Leave as much as possible in the main file, so that a plain copy of it is whole."""
        connection, self._connection = self._connection, None
        if connection is not None:
            with self._store.write_lock(), named_errors(self._store.path):
                try:
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
                finally:
                    connection.close()


class LedgerRecorder(SQLiteApplicationRecorder):
    datastore: LockedDatastore

    def __init__(self, datastore: LockedDatastore) -> None:
        super().__init__(datastore, events_table_name="events")

    def _insert_events(
        self, c: SQLiteCursor, stored_events: Sequence[StoredEvent], **kwargs: Any
    ) -> None:
        more: Attachments = kwargs["attachments"]
        c.executemany(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
            (
                (seq, event.originator_id, event.originator_version, event.topic, event.state)
                for seq, event in enumerate(stored_events, more.first_seq)
            ),
        )
        c.executemany(
            "INSERT INTO content VALUES (?, ?, ?)",
            ((seq, *content) for seq, content in more.contents.items()),
        )
        if more.erased:
            self._erase(more.erased)
        c.executemany("INSERT INTO tree VALUES (?, ?, ?)", more.nodes)
        for table, rows in more.rows:
            c.executemany(_upsert(table), rows)
        c.execute("DELETE FROM head")
        c.execute("INSERT INTO head VALUES (?)", (more.head,))

    def _erase(self, seqs: Sequence[int]) -> None:
        """The guard is lifted only inside this transaction, so nobody else ever sees it gone."""
        connection, guard = self.datastore.view.connection, "content_no_delete"
        found = connection.execute("SELECT sql FROM sqlite_master WHERE name = ?", (guard,))
        (definition,) = found.fetchall()[0]
        connection.execute(f"DROP TRIGGER {guard}")
        connection.executemany("DELETE FROM content WHERE seq = ?", zip(seqs))
        connection.execute(definition)

    def select_notifications(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> Sequence[Notification]:
        """A notification's id is the event's `seq`, where the library's query uses a rowid."""
        first = 0 if start is None else start + (not inclusive_of_start)
        end = first + limit if stop is None else min(first + limit, stop + 1)
        return [
            Notification(stream, version, topic, data, seq)
            for seq, stream, version, topic, data in self.datastore.view.events(first, end)
            if not topics or topic in topics
        ]


@cache
def _upsert(table: Table) -> str:
    key, others = table.columns[0], table.columns[table.fixed :]
    return (
        f"INSERT INTO {table.name} ({', '.join(table.columns)}) "
        f"VALUES ({', '.join('?' * len(table.columns))}) ON CONFLICT ({key}) DO UPDATE SET "
        + ", ".join(f"{column} = excluded.{column}" for column in others)
    )
