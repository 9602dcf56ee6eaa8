"""Open SQLite with the settings that durability needs, and put its errors in Ralph's terms."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ....domain.errors import StorageError
from ....domain.ledger.violations import Refused, Violation
from ..inserts import Insert

_BUSY_SECONDS = 30
_WRITE_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",
    "foreign_keys=ON",
    "secure_delete=ON",
)
# Trouble with the machine, as opposed to damage in the file.
_MACHINE_FAULTS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def has_pending_wal(path: Path) -> bool:
    try:
        return beside(path, "-wal").stat().st_size > 0
    except FileNotFoundError, NotADirectoryError:
        return False


def connect_to_read(path: Path) -> sqlite3.Connection:
    """A WAL database needs side files, which a read-only folder or a full disk cannot take."""
    if not os.access(path.parent, os.W_OK):
        # A writer would have made both side files, so without them there is none to lock out.
        if not beside(path, "-wal").exists():
            return _connect(path, "immutable=1")
        if not beside(path, "-shm").exists():
            connection = _connect(path, "mode=ro&vfs=unix-none")
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # Keeps the WAL's index in memory.
            return connection
    connection = _connect(path, "mode=ro")
    try:
        connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        connection.close()
        if error.sqlite_errorcode not in (
            sqlite3.SQLITE_IOERR_SHMSIZE,
            sqlite3.SQLITE_IOERR_SHMOPEN,
        ):
            raise
        return _connect(path, "mode=ro&readonly_shm=1")
    return connection


def connect_to_write(path: Path) -> sqlite3.Connection:
    connection = _connect(path, "mode=rw")
    try:
        for pragma in _WRITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?{mode}",
        uri=True,
        isolation_level=None,
        timeout=_BUSY_SECONDS,
        check_same_thread=False,
    )
    connection.execute("PRAGMA trusted_schema=OFF")
    return connection


@cache
def row_by_row(insert: Insert) -> str:
    return insert.sql(f"VALUES ({', '.join('?' * len(insert.columns))})")


@contextmanager
def named_errors(path: object) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0)
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
            raise StorageError(f"{path}: the disk is full; make room, and try again") from error
        if code & 0xFF in _MACHINE_FAULTS:
            raise StorageError(f"{path}: {error}") from error
        raise Refused(Violation("storage", None, f"SQLite reports: {error}")) from error
