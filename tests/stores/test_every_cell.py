"""In either store, no cell or row changes unseen."""

import sqlite3
from contextlib import contextmanager

import pytest

from ralph.application import audit, run, seed
from support import tampering
from support.campaigns import Scripted, assembly, section, verdict
from support.cluster import connect
from support.commands import ralph

THE_LOG = ("events", "head")
TABLES = (*THE_LOG, "content", "tree", "jobs", "loops", "summary")


class Intruder:
    """Someone who can reach the database, and get round its triggers."""

    def __init__(self, ledger):
        self._ledger = ledger
        self.has_types = ledger.path is None

    def execute(self, sql, *rows):
        """Once for each row of values. Gives the last one's columns, rows and count."""
        with self._unguarded() as database:
            for values in rows or [()]:
                done = database.execute(sql.replace("?", "%s") if self.has_types else sql, values)
            columns = [column[0] for column in done.description or ()]
            return columns, done.fetchall() if columns else [], done.rowcount

    def layout(self):
        found = [(table, *self.execute(f"SELECT * FROM {table}")[:2]) for table in TABLES]
        assert [table for table, _, rows in found if not rows] == ["loops"]
        return [each for each in found if each[2]]

    def where(self, columns):
        same = "IS NOT DISTINCT FROM" if self.has_types else "IS"
        return " AND ".join(f"{column} {same} ?" for column in columns)

    def add(self, table, *rows):
        self.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", *rows)

    def put_back(self, table, rows):
        self.execute(f"DELETE FROM {table}")
        self.add(table, *rows)

    @contextmanager
    def _unguarded(self):
        if self.has_types:
            with connect(self._ledger.store.address) as database:
                database.execute("SET session_replication_role = replica")
                yield database
        else:
            with tampering.unguarded(self._ledger.path) as database:
                yield database


@pytest.fixture
def intruder(ledger):
    """At a ledger with a commit, a rework, a parked job and a job parked behind it."""
    verdicts = [verdict("FAIL", 0.9, ["No date."])]

    def script(seen):
        if seen.ref == "bad":
            return "not JSON"
        return verdicts.pop() if seen.is_review and verdicts else None

    jobs = [section("a"), section("bad"), assembly("all", ["a"]), assembly("behind", ["bad"])]
    seed(ledger, jobs)
    run(ledger, Scripted(script))
    ledger.close()
    yield Intruder(ledger)
    assert audit(ledger).clean  # So each alarm came from the one change before it.


def some(rows):
    return {rows[0], rows[len(rows) // 2], rows[-1]}


def alterations(value, has_types):
    """A small change of the same type, and a change of type where the store allows one."""
    if isinstance(value, bytes):
        middle = len(value) // 2
        flipped = value[:middle] + bytes([value[middle] ^ 1]) + value[middle + 1 :]
        changes = [flipped, value.decode("latin-1")]
    elif isinstance(value, int):
        changes = [value + 1000, "text"]
    else:
        changes = ["7"] if value is None else [value + "x", value.encode()]
    return changes[:1] if has_types else changes


def assert_seen(intruder, table, row=None):
    found = ralph("audit", expect=1).json["violations"]
    assert found
    if row and table in ("events", "content"):
        assert row[0] in {violation["seq"] for violation in found}, (table, found)
    elif row:
        assert any(table in violation["detail"] for violation in found), (table, found)
    if table in THE_LOG:
        before = intruder.execute("SELECT * FROM head")
        assert "does not verify" in ralph("budget", "--max-calls", 9999, expect=1).err
        assert intruder.execute("SELECT * FROM head") == before


def test_editing_any_column_of_any_table_fails_the_audit_at_that_place(intruder):
    for table, columns, rows in intruder.layout():
        for row in some(rows):
            for column, value in zip(columns, row, strict=True):
                for altered in alterations(value, intruder.has_types):
                    sql = f"UPDATE {table} SET {column} = ? WHERE {intruder.where(columns)}"
                    try:
                        assert intruder.execute(sql, (altered, *row))[2] == 1
                    except sqlite3.IntegrityError:
                        assert altered == "text"  # SQLite itself refuses text as an integer key.
                        continue
                    assert_seen(intruder, table, row)
                    intruder.put_back(table, rows)


def test_deleting_a_row_of_any_table_fails_the_audit_at_that_place(intruder):
    for table, columns, rows in intruder.layout():
        for row in some(rows):
            intruder.execute(f"DELETE FROM {table} WHERE {intruder.where(columns)}", row)
            assert_seen(intruder, table, row)
            intruder.put_back(table, rows)


def test_adding_a_row_to_any_table_fails_the_audit(intruder):
    for table, _, rows in [*intruder.layout(), ("loops", (), [])]:
        first, *rest = max(rows, key=lambda row: row[0], default=(1, "tree", b"{}"))
        for key in (first + 1, -5) if isinstance(first, int) else (first + first,):
            intruder.add(table, [key, "other/1", *rest[1:]] if table == "events" else [key, *rest])
            assert_seen(intruder, table)
            intruder.put_back(table, rows) if rows else intruder.execute(f"DELETE FROM {table}")
