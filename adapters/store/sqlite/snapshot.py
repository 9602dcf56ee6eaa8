"""The queries, on a SQLite connection that is inside a transaction."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..snapshot import Snapshot
from . import schema
from .connection import named_errors


class SqliteSnapshot(Snapshot):
    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection = connection
        self.address = str(path)
        self._path = path

    def errors_named(self) -> AbstractContextManager[None]:
        return named_errors(self._path)

    def schema_differences(self) -> list[str]:
        return schema.differences(self.connection)

    def integrity_faults(self) -> list[str]:
        return [fault for (fault,) in self._rows("PRAGMA integrity_check") if fault != "ok"]

    def table_names(self) -> set[str]:
        return {name for (name,) in self._rows("SELECT name FROM sqlite_master WHERE type='table'")}

    def _row(self, sql: str, *values: object) -> Any:
        return self.connection.execute(sql, values).fetchone()

    def _rows(self, sql: str, *values: object, at_most: int | None = None) -> Iterator[Any]:
        return self.connection.execute(sql, values)
