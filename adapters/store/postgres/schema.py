"""The shared tables, in PostgreSQL's words and in the schema `ralph`."""

import re
from typing import NamedTuple

from ..schema import APPEND_ONLY, BY_STREAM, DERIVED, LOG

_TYPES = {"INTEGER": "bigint", "TEXT": "text", "BLOB": "bytea"}
_COLUMN = re.compile(r"(\w+) (INTEGER|TEXT|BLOB)( NOT NULL| PRIMARY KEY)?")
_INDEX = re.compile(r"CREATE (UNIQUE )?INDEX (\w+) ON (\w+) \((.*)\)")
_KEY = re.compile(r"PRIMARY KEY \((.*?)\)|(\w+) \w+ PRIMARY KEY")


class Column(NamedTuple):
    name: str
    type: str
    required: bool

    def __str__(self) -> str:
        # Bytewise, as SQLite sorts, and safe from an upgrade of the server's locales.
        collation = ' COLLATE "C"' * (self.type == "text")
        return f"{self.name} {self.type}{collation}{' NOT NULL' * self.required}"


class Table(NamedTuple):
    name: str
    columns: tuple[Column, ...]
    key: str | None

    def __str__(self) -> str:
        key = [f"PRIMARY KEY ({self.key})"] if self.key else []
        return f"CREATE TABLE ralph.{self.name} ({', '.join([*map(str, self.columns), *key])})"


class Index(NamedTuple):
    name: str
    table: str
    columns: str
    unique: bool

    def __str__(self) -> str:
        """Word for word as the server reports it. So is a trigger."""
        kind = "UNIQUE INDEX" if self.unique else "INDEX"
        return f"CREATE {kind} {self.name} ON ralph.{self.table} USING btree ({self.columns})"


def _table(statement: str) -> Table:
    found, key = _COLUMN.findall(statement), _KEY.search(statement)
    columns = tuple(Column(name, _TYPES[kind], bool(rule)) for name, kind, rule in found)
    return Table(statement.split()[2], columns, key and (key[1] or key[2]))


LOG_TABLES = tuple(map(_table, LOG))
DERIVED_TABLES = tuple(_table(each) for each in DERIVED if each.startswith("CREATE TABLE"))
TABLES = {table.name: table for table in (*LOG_TABLES, *DERIVED_TABLES)}
INDEXES = tuple(
    Index(found[2], found[3], found[4], bool(found[1]))
    for found in map(_INDEX.match, (BY_STREAM, *DERIVED))
    if found
)
KEYS = tuple(Index(f"{t.name}_pkey", t.name, t.key, True) for t in TABLES.values() if t.key)

REFUSAL = f"BEGIN RAISE EXCEPTION '{APPEND_ONLY}'; END"
TRIGGERS = {
    f"{table}_guard": f"CREATE TRIGGER {table}_guard BEFORE DELETE OR UPDATE OR TRUNCATE "
    f"ON ralph.{table} FOR EACH STATEMENT EXECUTE FUNCTION ralph.refuse()"
    for table in ("events", "content")
}

CREATE_LOG = "; ".join(map(str, LOG_TABLES))
FURNISH = "; ".join(
    [
        *map(str, (*DERIVED_TABLES, *INDEXES)),
        f"CREATE FUNCTION ralph.refuse() RETURNS trigger LANGUAGE plpgsql AS $${REFUSAL}$$",
        *TRIGGERS.values(),
        # The planner's statistics would keep samples of content that no redaction reaches.
        "ALTER TABLE ralph.content ALTER salt SET STATISTICS 0, ALTER body SET STATISTICS 0",
    ]
)
