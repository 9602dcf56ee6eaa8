"""A ledger file and what lies beside it: the two locks and the stop file."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

from ...domain.errors import InputError, StorageError
from .. import files
from .connection import beside, connect_to_read, connect_to_write, has_pending_wal, named_errors
from .snapshot import Snapshot

# `status` holds the run lock for an instant to see whether it is free, so a run tries again.
_RUN_LOCK_TRIES = 25
SCRUB_PATIENCE_MS = 5_000
_SIDE_FILES = ("-wal", "-shm", "-journal", ".write-lock")


class SqliteStore:
    def __init__(self, path: Path, if_missing: Callable[[], str | None] = lambda: None) -> None:
        """`if_missing` may know better advice than the usual for a file that is not there."""
        self._if_missing = if_missing
        # Resolved, so that a symlink cannot give two runs one ledger under two sets of locks.
        self.path = Path(os.path.realpath(path))
        self.stop_file = beside(self.path, ".stop")
        self._run_lock = beside(self.path, ".lock")
        self._write_lock = beside(self.path, ".write-lock")

    def __str__(self) -> str:
        return str(self.path)

    def exists(self) -> bool:
        return self.path.exists()

    def require(self) -> None:
        if not self.path.is_file():
            found = "is not a file" if self.exists() else "does not exist"
            advice = self._if_missing() or "check --db, or start one with `ralph init`"
            raise InputError(f"no ledger: {self.path} {found}; {advice}")

    def identity(self) -> tuple[int, int]:
        """Which file the path names. One with two names is refused: each would have its own WAL."""
        self.require()
        found = self.path.stat()
        if found.st_nlink > 1:
            raise InputError(f"{self.path} has another hard link; remove it before writing")
        return found.st_dev, found.st_ino

    def is_still(self, identity: tuple[int, int]) -> bool:
        """A link that was made meanwhile does no harm, since nobody can write through it."""
        try:
            found = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return False
        return (found.st_dev, found.st_ino) == identity

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        self.require()
        with named_errors(self.path), closing(self._open_to_read()) as connection:
            snapshot = Snapshot(connection, self.path)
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
    def creating(self) -> Iterator["SqliteStore | None"]:
        """An empty file that becomes the ledger if the block ends well. None if one is there."""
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

    def copy_into(self, draft: "SqliteStore", known_as: Path) -> None:
        """One moment of the ledger, even beside a live run, as a file that needs no other."""
        with (
            self.snapshot() as snapshot,
            named_errors(known_as),
            closing(sqlite3.connect(draft.path)) as copy,
        ):
            snapshot.connection.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")

    @contextmanager
    def backing_up(self, target: Path, *, replace: bool) -> Iterator["SqliteStore"]:
        """A copy, which takes the place of `target` only if the block ends well."""
        self.require()
        self._check_backup_target(target, replace)
        with self.copying_to(target.parent), files.draft_folder(target.parent) as folder:
            draft = SqliteStore(folder / "backup")
            os.close(files.open_private(draft.path, os.O_EXCL))
            self.copy_into(draft, known_as=target)
            yield draft
            self._check_backup_target(target, replace)
            draft.path.replace(target)
            files.sync_folder(target.parent)

    def copying_to(self, folder: Path) -> AbstractContextManager[None]:
        """Around any drafting in `folder`, so that `scrub` or the next one clears up a crash."""
        return files.pointing_to_drafts(self.path.parent, folder)

    def _check_backup_target(self, target: Path, replace: bool) -> None:
        ours = [beside(self.path, end) for end in ("", ".lock", ".stop", *_SIDE_FILES)]
        if target.is_symlink():
            problem = "is a symbolic link; name the file itself"
        elif target.resolve() in ours or (target.exists() and target.samefile(self.path)):
            problem = "is the ledger, or one of its own files; name another"
        elif not target.parent.is_dir():
            problem = "is in no folder that exists; make the folder first"
        elif target.exists() and not target.is_file():
            problem = "is not a file; name the file to write"
        elif has_pending_wal(target):
            problem = "has a -wal file beside it, so it is a database in use; name another"
        elif target.exists() and not replace:
            problem = "exists; pass --force to replace it"
        else:
            return
        raise InputError(f"{target} {problem}")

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
    def run_lock(self) -> Iterator[None]:
        """Holding it proves that every other run of this ledger is dead."""
        self.require()
        with os.fdopen(files.open_private(self._run_lock), "r+") as lock:
            for _ in range(_RUN_LOCK_TRIES):
                if _try_lock(lock.fileno(), fcntl.LOCK_EX):
                    break
                time.sleep(0.01)
            else:
                raise InputError(
                    f"the run lock of {self.path} is held by another run; "
                    "wait for it, or end it with `ralph stop`"
                )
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
        os.close(files.open_private(self.stop_file))

    def clear_stop(self) -> None:
        self.stop_file.unlink(missing_ok=True)

    def stop_is_signalled(self) -> bool:
        return os.access(self.stop_file, os.F_OK)


def _try_lock(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
