"""One write transaction in which all but the log's own rows can be taken down and made again."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

import orjson

from ...domain.ledger.merkle import Node
from ...projections.tables import Row, Table
from . import schema
from .connection import connect_to_write, named_errors
from .snapshot import Snapshot
from .sqlite import SqliteStore


class Workshop:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._database = snapshot.connection

    def strip(self) -> None:
        """Leave only the tables of the log, each defined as Ralph defines it."""
        log = _log_tables()
        for kind in ("trigger", "view", "index", "table"):
            for name in _definitions(self._database, kind):
                if name != "sqlite_sequence" and not (kind == "table" and name in log):
                    self._database.execute(f"DROP {kind} IF EXISTS {_quoted(name)}")
        found = _definitions(self._database, "table")
        for name, definition in log.items():
            if found.get(name) != definition:
                self._redefine(name, definition)

    def refile(self, seqs: Iterable[int]) -> None:
        """Set these events' index columns from their bytes."""
        for seq in seqs:
            event = orjson.loads(self.snapshot.event_bytes(seq) or b"")
            self._database.execute(
                "UPDATE events SET originator_id = ?, originator_version = ?, topic = ? "
                "WHERE seq = ?",
                (event["stream"], event["version"], event["type"], seq),
            )

    def furnish(self) -> None:
        for statement in (*schema.GUARDS, *schema.DERIVED):
            self._database.execute(statement)

    def fill_tree(self, nodes: Iterable[Node]) -> int:
        return self._insert("tree", Node._fields, nodes)

    def fill(self, table: Table, rows: Iterable[Row]) -> int:
        return self._insert(table.name, table.columns, rows)

    def _insert(self, name: str, columns: tuple[str, ...], rows: Iterable[Row]) -> int:
        sql = f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        return self._database.executemany(sql, rows).rowcount

    def _redefine(self, name: str, definition: str) -> None:
        execute = self._database.execute
        execute(f"ALTER TABLE {name} RENAME TO outgoing")
        execute(definition)
        columns = ", ".join(row[1] for row in execute(f"PRAGMA table_info({name})").fetchall())
        execute(f"INSERT INTO {name} SELECT {columns} FROM outgoing")
        execute("DROP TABLE outgoing")


@contextmanager
def workshop(store: SqliteStore) -> Iterator[Workshop]:
    """Commits durably when the block ends well. A live run waits for it, and then goes on."""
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
        snapshot = Snapshot(database, store.path)
        with database:
            yield Workshop(snapshot)
        # Neither SQLite's own tables nor the pages of a doctored index can be dropped by name.
        if snapshot.schema_differences() or snapshot.integrity_faults():
            database.execute("VACUUM")


def _log_tables() -> dict[str, str]:
    with closing(sqlite3.connect(":memory:")) as model:
        for statement in schema.LOG:
            model.execute(statement)
        return _definitions(model, "table")


def _definitions(database: sqlite3.Connection, kind: str) -> dict[str, str]:
    sql = "SELECT name, sql FROM sqlite_master WHERE type = ? AND sql IS NOT NULL"
    return dict(database.execute(sql, (kind,)).fetchall())


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
