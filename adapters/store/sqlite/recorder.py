"""The eventsourcing library's SQLite recorder, with one locked transaction that `save` joins."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore

from ..recorder import ERASE, MOVE_HEAD, Attachments, LedgerRecorder, batches
from . import schema
from .connection import connect_to_write, named_errors, row_by_row
from .snapshot import SqliteSnapshot
from .store import SqliteStore


class LockedDatastore(SQLiteDatastore):
    """One durable connection in place of the library's pool of deferred transactions."""

    def __init__(self, store: SqliteStore) -> None:
        super().__init__(str(store), originator_id_type="text")
        self._store = store
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def locked(self) -> Iterator[SqliteSnapshot]:
        with self._store.write_lock(), named_errors(self._store.path):
            if self._connection is None:
                self._connection = connect_to_write(self._store.path)
            self._connection.execute("BEGIN IMMEDIATE")
            self.view = SqliteSnapshot(self._connection, self._store.path)
            with self._connection:
                yield self.view

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[SQLiteCursor]:
        assert self.view.connection.in_transaction
        cursor = self.view.connection.cursor()
        cursor.row_factory = sqlite3.Row
        yield SQLiteCursor(cursor)

    def create_tables(self) -> None:
        schema.create(self.view.connection)

    def release(self) -> None:
        """Leave as much as possible in the main file, so that a plain copy of it is whole."""
        connection, self._connection = self._connection, None
        if connection is not None:
            with self._store.write_lock(), named_errors(self._store.path):
                try:
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
                finally:
                    connection.close()


class SqliteRecorder(LedgerRecorder, SQLiteApplicationRecorder):
    datastore: LockedDatastore

    def __init__(self, store: SqliteStore) -> None:
        super().__init__(LockedDatastore(store), events_table_name="events")

    @property
    def locking(self) -> LockedDatastore:
        return self.datastore

    def _insert_events(
        self, c: SQLiteCursor, stored_events: Sequence[StoredEvent], **kwargs: Any
    ) -> None:
        more: Attachments = kwargs["attachments"]
        for insert, rows in batches(stored_events, more):
            c.executemany(row_by_row(insert), rows)
        if more.erased:
            self._erase(more.erased)
        if more.first_seq:
            c.execute(MOVE_HEAD, (more.head,))

    def _erase(self, seqs: Sequence[int]) -> None:
        """The guard is lifted only inside this transaction, so nobody else ever sees it gone."""
        connection, guard = self.datastore.view.connection, "content_no_delete"
        found = connection.execute("SELECT sql FROM sqlite_master WHERE name = ?", (guard,))
        (definition,) = found.fetchall()[0]
        connection.execute(f"DROP TRIGGER {guard}")
        connection.executemany(ERASE, zip(seqs))
        connection.execute(definition)
