"""A database that holds one ledger."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from ....domain.errors import InputError, StorageError
from ..inserts import copy_of
from ..snapshot import HEADS, SIZE, Snapshot
from ..store import Store
from . import bulk, presence, schema
from .connection import Connection, LockTimeout, Server
from .inspection import RELATIONS
from .login import Login
from .presence import Presence, RenewedLease, Watch
from .snapshot import SAVEPOINT, LockedSnapshot, PostgresSnapshot, ReadOnlySnapshot

if TYPE_CHECKING:
    from ..rebuild import Workshop
    from ..recorder import LedgerRecorder

# A statement that waits for a table to itself holds up all who come after it.
PATIENCE_WITH_READERS_MS = 5_000
_CREATION_LOCK = "SELECT pg_advisory_xact_lock(hashtext('ralph'))"
_IDENTITY = """SELECT system_identifier || '/' || oid FROM pg_control_system(), pg_database
    WHERE datname = current_database()"""
# VACUUM FULL would keep a deleted row for as long as any older transaction on the server lasts.
_REWRITE_CONTENT = "ALTER TABLE content ALTER body TYPE bytea USING body || ''::bytea"


class PostgresStore(Store):
    path = None
    is_shared = True
    stop_signal = "a row in ralph_live.stop"

    def __init__(self, url: str) -> None:
        login = Login(url)
        self.address, self._place = login.url, login.place
        self._server, self._watch = Server(login), Watch()

    def __str__(self) -> str:
        return self._place

    def exists(self) -> bool:
        return bool(self._server.ask(RELATIONS))

    def require(self) -> None:
        self._tables()

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        # The tables are held before the moment is fixed, or one that is then rewritten looks empty.
        opening = (
            f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {self._holding('ACCESS SHARE')}; "
            f"SELECT 1; {SAVEPOINT}"
        )
        with self._server.lending(opening) as (connection, _):
            yield ReadOnlySnapshot(connection, self.address)
            try:
                connection.script("COMMIT")
            except StorageError:
                connection.close()  # All was read, so the loss of the server harms nothing.

    def close(self) -> None:
        self._server.close()

    def identity(self) -> str:
        self.require()
        return str(self._server.ask(_IDENTITY)[0][0])

    def is_still(self, identity: str) -> bool:
        """Each connection finds it by name, and each write checks that the chain is the same."""
        return True

    def recorder(self) -> LedgerRecorder:
        from .recorder import PostgresRecorder

        return PostgresRecorder(self)

    @contextmanager
    def locked(self) -> Iterator[PostgresSnapshot]:
        """One round trip takes the write lock, and reads all that a write needs to begin."""
        opening = f"{presence.LOCK}; SELECT ({SIZE}), ARRAY({HEADS}), {presence.COLUMNS}"
        with self._server.writing(opening) as (connection, [(size, heads, *present)]):
            self._watch.latest = Presence(*present)
            yield LockedSnapshot(connection, self.address, size, heads)

    @contextmanager
    def creating(self) -> Iterator[Store | None]:
        opening = f"{_CREATION_LOCK}; SHOW server_encoding"
        with self._server.writing(opening) as (connection, [(encoding,)]):
            if encoding != "UTF8":
                raise InputError(f"{self} is encoded as {encoding}; a ledger needs UTF8")
            yield None if connection.script(RELATIONS) else _Draft(self.address, connection)

    def create_tables(self, connection: Connection) -> None:
        ledger = f"CREATE SCHEMA IF NOT EXISTS ralph; {schema.CREATE_LOG}; {schema.FURNISH}"
        connection.script(f"{ledger}; {presence.CREATE}")

    def fill_from(self, source: Snapshot, known_as: object) -> None:
        with self.locked() as view:
            self.create_tables(view.connection)
            bulk.store(view.connection, copy_of(source))

    @contextmanager
    def workshop(self) -> Iterator[Workshop]:
        from .rebuild import PostgresWorkshop

        with self._alone() as connection:
            yield PostgresWorkshop(PostgresSnapshot(connection, self.address))

    def scrub(self) -> None:
        """The server's WAL, replicas and backups are beyond its reach."""
        try:
            with self._alone() as connection:
                connection.script(_REWRITE_CONTENT)
        except LockTimeout:
            raise StorageError(
                f"the redaction is recorded, but another program is reading {self}, so the text "
                "is still in the table's files; close that program, and run the same command again"
            ) from None

    def copying_to(self, folder: Path) -> AbstractContextManager[None]:
        """It has no folder in which to leave a pointer. The next draft there sweeps up."""
        return nullcontext()

    @contextmanager
    def lease(self) -> Iterator[RenewedLease]:
        self.require()
        lease = RenewedLease(self._server, self._watch, self._place)
        try:
            yield lease
        finally:
            lease.release()

    @contextmanager
    def run_lock(self) -> Iterator[None]:
        with self.lease() as lease:
            lease.hold_alone()
            yield

    def run_is_alive(self) -> bool:
        return self.exists() and bool(self._presence().tiers_by_holder)

    def signal_stop(self) -> None:
        self.require()
        self._server.ask(presence.SIGNAL_STOP)

    def clear_stop(self) -> None:
        self._server.ask(presence.CLEAR_STOP)

    def stop_is_signalled(self) -> bool:
        return self.exists() and self._presence().stop

    def _presence(self) -> Presence:
        return Presence(*self._server.ask(f"SELECT {presence.COLUMNS}")[0])

    def _tables(self) -> list[str]:
        """Those of Ralph's that are there. The audit tells of any that is not."""
        relations = dict[str, bool](self._server.ask(RELATIONS))
        if not relations:
            raise self._no_ledger("holds none")
        return [f"ralph.{name}" for name in schema.TABLES if relations.get(name)]

    def _holding(self, mode: str) -> str:
        tables = self._tables()
        return f"LOCK {', '.join(tables)} IN {mode} MODE" if tables else ""

    @contextmanager
    def _alone(self) -> Iterator[Connection]:
        """A write that has every table to itself."""
        patience = f"SET LOCAL lock_timeout = {PATIENCE_WITH_READERS_MS}"
        opening = f"{presence.LOCK}; {patience}; {self._holding('ACCESS EXCLUSIVE')}"
        with self._server.writing(opening) as (connection, _):
            yield connection


class _Draft(PostgresStore):
    """A ledger inside the transaction that creates it."""

    def __init__(self, url: str, connection: Connection) -> None:
        super().__init__(url)
        self._connection = connection

    def identity(self) -> str:
        return str(self._connection.script(_IDENTITY)[0][0])

    @contextmanager
    def locked(self) -> Iterator[PostgresSnapshot]:
        yield PostgresSnapshot(self._connection, self.address)

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self.locked() as view:
            yield view
