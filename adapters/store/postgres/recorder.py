"""The eventsourcing library's PostgreSQL recorder, with a locked transaction that `save` joins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from eventsourcing.persistence import StoredEvent
from eventsourcing.postgres import PostgresApplicationRecorder, PostgresDatastore

from ..recorder import ERASE, MOVE_HEAD, Attachments, LedgerRecorder, batches
from . import bulk
from .snapshot import PostgresSnapshot, RecentContent
from .store import PostgresStore


class LockedDatastore(PostgresDatastore):
    """The store's connections, in place of the library's pool, which is never opened."""

    view: PostgresSnapshot

    def __init__(self, store: PostgresStore) -> None:
        super().__init__("", "", "", "", "", schema="ralph", originator_id_type="text")
        self._store = store
        self._recent = RecentContent()

    def register_type_adapters(self) -> None:
        """Rows travel as plain arrays, so the library's composite type is not needed."""

    @contextmanager
    def locked(self) -> Iterator[PostgresSnapshot]:
        # After a failure, a seq that was written here may come to name other content.
        recent, self._recent = self._recent, RecentContent()
        with self._store.locked() as self.view:
            self.view.recent = recent
            yield self.view
        self._recent = recent

    def create_tables(self) -> None:
        self._store.create_tables(self.view.connection)

    def release(self) -> None:
        self._recent.clear()


class PostgresRecorder(LedgerRecorder, PostgresApplicationRecorder):
    datastore: LockedDatastore

    def __init__(self, store: PostgresStore) -> None:
        super().__init__(LockedDatastore(store), events_table_name="events")

    @property
    def locking(self) -> LockedDatastore:
        return self.datastore

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        """One round trip. The library's retries by itself, which could repeat a lost commit."""
        more: Attachments = kwargs["attachments"]
        view = self.datastore.view
        head = [(MOVE_HEAD, [more.head])] if more.first_seq else []
        bulk.store(view.connection, batches(stored_events, more), *head)
        for seq, content in more.contents.items():
            view.recent.remember(seq, content)
        if more.erased:
            self._erase(view, more.erased)

    def _erase(self, view: PostgresSnapshot, seqs: Sequence[int]) -> None:
        """Only the owner can lift the guard, and nobody else ever sees it gone."""
        view.recent.clear()
        view.connection.script("ALTER TABLE content DISABLE TRIGGER content_guard")
        for seq in seqs:
            view.connection.query(ERASE, seq)
        view.connection.script("ALTER TABLE content ENABLE TRIGGER content_guard")
