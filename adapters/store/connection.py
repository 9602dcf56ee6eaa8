"""Open SQLite with the settings that durability needs, and put its errors in Ralph's terms."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...domain.errors import StorageError
from ...domain.ledger.violations import Refused, Violation

_BUSY_SECONDS = 30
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
    except FileNotFoundError:
        return False


def connect_to_read(path: Path) -> sqlite3.Connection:
    # A WAL database needs side files, which a read-only folder cannot take. Nobody writes there.
    frozen = not os.access(path.parent, os.W_OK) and not beside(path, "-wal").exists()
    return _connect(path, "immutable=1" if frozen else "mode=ro")


def connect_to_write(path: Path) -> sqlite3.Connection:
    connection = _connect(path, "mode=rw")
    for pragma in (
        "journal_mode=WAL",
        "synchronous=FULL",
        "fullfsync=ON",
        "foreign_keys=ON",
        "secure_delete=ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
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


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _MACHINE_FAULTS:
            raise StorageError(f"{path}: {error}") from error
        raise Refused(Violation("storage", None, f"SQLite reports: {error}")) from error
