"""Take a SQLite ledger's schema down, and make it again."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from ....projections.tables import Row
from ..inserts import Insert
from ..rebuild import Workshop
from ..schema import DERIVED, LOG
from .connection import connect_to_write, named_errors, row_by_row
from .schema import GUARDS
from .snapshot import SqliteSnapshot
from .store import SqliteStore


class SqliteWorkshop(Workshop):
    def __init__(self, snapshot: SqliteSnapshot) -> None:
        self.snapshot = snapshot
        self._database = snapshot.connection

    def strip(self) -> None:
        log = _log_tables()
        for kind in ("trigger", "view", "index", "table"):
            for name in _definitions(self._database, kind):
                if name != "sqlite_sequence" and not (kind == "table" and name in log):
                    self._database.execute(f"DROP {kind} IF EXISTS {_quoted(name)}")
        found = _definitions(self._database, "table")
        for name, definition in log.items():
            if found.get(name) != definition:
                self._redefine(name, definition)

    def furnish(self) -> None:
        for statement in (*GUARDS, *DERIVED):
            self._database.execute(statement)

    def _execute(self, sql: str, *values: object) -> None:
        self._database.execute(sql, values)

    def _insert(self, insert: Insert, rows: Iterable[Row]) -> int:
        return self._database.executemany(row_by_row(insert), rows).rowcount

    def _redefine(self, name: str, definition: str) -> None:
        execute = self._database.execute
        execute(f"ALTER TABLE {name} RENAME TO outgoing")
        execute(definition)
        columns = ", ".join(row[1] for row in execute(f"PRAGMA table_info({name})").fetchall())
        execute(f"INSERT INTO {name} SELECT {columns} FROM outgoing")
        execute("DROP TABLE outgoing")


@contextmanager
def workshop(store: SqliteStore) -> Iterator[Workshop]:
    store.identity()
    with store.snapshot():  # This refuses a database that is no ledger, before it is changed.
        pass
    with (
        store.write_lock(),
        named_errors(store.path),
        closing(connect_to_write(store.path)) as database,
    ):
        # Tables come and go here, and other tables' references to them must stay as written.
        database.execute("PRAGMA foreign_keys=OFF")
        database.execute("PRAGMA legacy_alter_table=ON")
        database.text_factory = lambda stored: stored.decode(errors="replace")
        database.execute("BEGIN IMMEDIATE")
        snapshot = SqliteSnapshot(database, store.path)
        with database:
            yield SqliteWorkshop(snapshot)
        # Neither SQLite's own tables nor the pages of a doctored index can be dropped by name.
        if snapshot.schema_differences() or snapshot.integrity_faults():
            database.execute("VACUUM")


def _log_tables() -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as model:
        for statement in LOG:
            model.execute(statement)
        return _definitions(model, "table")


def _definitions(database: sqlite3.Connection, kind: str) -> dict[str, str]:
    sql = "SELECT name, sql FROM sqlite_master WHERE type = ? AND sql IS NOT NULL"
    return dict(database.execute(sql, (kind,)).fetchall())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
