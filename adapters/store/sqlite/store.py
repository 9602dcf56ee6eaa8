"""A ledger file and what lies beside it: the two locks and the stop file."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ....domain.dispatch.terms import Tier
from ....domain.errors import InputError, StorageError
from ... import files
from ..inserts import copy_of
from ..snapshot import Snapshot
from ..store import Lease, Store, run_lock_is_held
from . import schema
from .connection import (
    beside,
    connect_to_read,
    connect_to_write,
    has_pending_wal,
    named_errors,
    row_by_row,
)
from .snapshot import SqliteSnapshot

if TYPE_CHECKING:
    from ..rebuild import Workshop
    from ..recorder import LedgerRecorder

# `status` holds the run lock for an instant to see whether it is free, so a run tries again.
_RUN_LOCK_TRIES = 25
SCRUB_PATIENCE_MS = 5_000
_SIDE_FILES = ("-wal", "-shm", "-journal", ".write-lock")


class SqliteStore(Store):
    path: Path
    stop_signal: Path
    is_shared = False

    def __init__(self, path: Path) -> None:
        # Resolved, so that a symlink cannot give two runs one ledger under two sets of locks.
        self.path = Path(os.path.realpath(path))
        self.address = str(self.path)
        self.stop_signal = beside(self.path, ".stop")
        self._run_lock = beside(self.path, ".lock")
        self._write_lock = beside(self.path, ".write-lock")

    def __str__(self) -> str:
        return str(self.path)

    def exists(self) -> bool:
        return files.exists(self.path)

    def require(self) -> None:
        if not files.is_file(self.path):
            raise self._no_ledger("is not a file" if self.exists() else "does not exist")

    def close(self) -> None:
        """Each connection is closed by whoever opened it."""

    def own_files(self) -> list[Path]:
        return [beside(self.path, end) for end in ("", ".lock", ".stop", *_SIDE_FILES)]

    def identity(self) -> str:
        """Which file the path names. One with two names is refused: each would have its own WAL."""
        self.require()
        found = self.path.stat()
        if found.st_nlink > 1:
            raise InputError(f"{self.path} has another hard link; remove it before writing")
        return _inode(found)

    def is_still(self, identity: str) -> bool:
        """A link that was made meanwhile does no harm, since nobody can write through it."""
        try:
            found = self.path.stat()
        except FileNotFoundError, NotADirectoryError:
            return False
        return _inode(found) == identity

    @contextmanager
    def snapshot(self) -> Iterator[SqliteSnapshot]:
        self.require()
        with named_errors(self.path), closing(self._open_to_read()) as connection:
            snapshot = SqliteSnapshot(connection, self.path)
            tables = snapshot.table_names()
            if tables and not tables & {"head", "content", "tree"}:
                hint = "; if the original dispatcher wrote it, use `ralph import`" * (
                    "jobs" in tables
                )
                raise InputError(f"{self.path} is a database, but not a Ralph ledger{hint}")
            yield snapshot

    def _open_to_read(self) -> sqlite3.Connection:
        connection = connect_to_read(self.path)
        connection.execute("BEGIN")
        return connection

    def write_lock(self) -> AbstractContextManager[None]:
        """SQLite before 3.51.3 can race two connections that write or checkpoint a WAL."""
        return files.locked(self._write_lock)

    @contextmanager
    def creating(self) -> Iterator[SqliteStore | None]:
        files.make_private_folder(self.path.parent)
        with self.write_lock(), ExitStack() as cleanup:
            if self.exists():
                cleanup.close()
                draft = None
            elif has_pending_wal(self.path):
                raise InputError(
                    f"{self.path}-wal is left from an earlier database and may hold its last "
                    "writes; put that database back, or remove the file"
                )
            else:
                draft = SqliteStore(beside(self.path, ".new"))
                draft._remove()
                cleanup.callback(draft._remove)
                os.close(files.open_private(draft.path, os.O_EXCL))
            yield draft
            if draft:
                draft._write_lock.unlink(missing_ok=True)
                draft.path.rename(self.path)
                files.sync_folder(self.path.parent)

    def _remove(self) -> None:
        for suffix in ("", *_SIDE_FILES):
            beside(self.path, suffix).unlink(missing_ok=True)

    def fill_from(self, source: Snapshot, known_as: object) -> None:
        """The result is a file that needs no other."""
        with named_errors(known_as), closing(sqlite3.connect(self.path)) as copy:
            if isinstance(source, SqliteSnapshot):
                source.connection.backup(copy)
            else:
                schema.create(copy)
                for insert, rows in copy_of(source):
                    copy.executemany(row_by_row(insert), rows)
                copy.commit()
            copy.execute("PRAGMA journal_mode=DELETE")

    def recorder(self) -> LedgerRecorder:
        from .recorder import SqliteRecorder

        return SqliteRecorder(self)

    def workshop(self) -> AbstractContextManager[Workshop]:
        from .rebuild import workshop

        return workshop(self)

    def copying_to(self, folder: Path) -> AbstractContextManager[None]:
        return files.pointing_to_drafts(self.path.parent, folder)

    def scrub(self) -> None:
        """Leave deleted text in no byte of the database, of its WAL or of a dead draft."""
        files.sweep_drafts(self.path.parent)
        with (
            self.write_lock(),
            named_errors(self.path),
            closing(connect_to_write(self.path)) as connection,
        ):
            connection.execute(f"PRAGMA busy_timeout={SCRUB_PATIENCE_MS}")
            self._empty_wal(connection)
            # secure_delete zeroes a deleted row, but not the copies left when pages were split.
            connection.execute("VACUUM")
            self._empty_wal(connection)

    def _empty_wal(self, connection: sqlite3.Connection) -> None:
        blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if blocked:
            raise StorageError(
                f"the redaction is recorded, but another program is reading {self.path}, so the "
                "text may still be on disk; close that program, and run the same command again"
            )

    @contextmanager
    def lease(self) -> Iterator[Lease]:
        with self.run_lock():
            yield _OnlyRun(self)

    @contextmanager
    def run_lock(self) -> Iterator[None]:
        self.require()
        with os.fdopen(files.open_private(self._run_lock), "r+") as lock:
            for _ in range(_RUN_LOCK_TRIES):
                if _try_lock(lock.fileno(), fcntl.LOCK_EX):
                    break
                time.sleep(0.01)
            else:
                raise run_lock_is_held(self)
            yield

    def run_is_alive(self) -> bool:
        try:
            with self._run_lock.open("rb") as lock:
                return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
        except OSError:
            return False

    def signal_stop(self) -> None:
        """An empty file, so that this works on a full disk."""
        self.require()
        os.close(files.open_private(self.stop_signal))

    def clear_stop(self) -> None:
        self.stop_signal.unlink(missing_ok=True)

    def stop_is_signalled(self) -> bool:
        return os.access(self.stop_signal, os.F_OK)


class _OnlyRun:
    """It holds the run lock, so any other run that the ledger shows as going is dead."""

    def __init__(self, store: SqliteStore) -> None:
        self._store = store
        self._run: str | None = None

    def hold(self, run: str, tiers: Collection[Tier]) -> None:
        self._run = run

    def dead_among(self, runs: Collection[str]) -> list[str]:
        return [run for run in runs if run != self._run]

    def tiers_of_others(self) -> Collection[Tier]:
        return ()

    def stop_is_signalled(self) -> bool:
        return self._store.stop_is_signalled()


def _inode(found: os.stat_result) -> str:
    return f"{found.st_dev}:{found.st_ino}"


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
