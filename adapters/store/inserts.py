"""Every INSERT. A store supplies only the way in which it binds the rows."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ...domain.ledger.merkle import Node
from ...domain.ledger.violations import Violation, refuse
from ...projections.tables import TABLES, Row, Table
from .snapshot import Snapshot


class Insert(NamedTuple):
    table: str
    columns: tuple[str, ...]
    on_conflict: str = ""

    def sql(self, rows: str) -> str:
        return f"INSERT INTO {self.table} ({', '.join(self.columns)}) {rows} {self.on_conflict}"


Batch = tuple[Insert, Iterable[Row]]

EVENTS = Insert("events", ("seq", "originator_id", "originator_version", "topic", "state"))
CONTENT = Insert("content", ("seq", "salt", "body"))
HEAD = Insert("head", ("note",))
TREE = Insert("tree", Node._fields)


@cache
def upsert(table: Table) -> Insert:
    changes = ", ".join(f"{name} = excluded.{name}" for name in table.columns[table.fixed :])
    on_conflict = f"ON CONFLICT ({table.columns[0]}) DO UPDATE SET {changes}"
    return Insert(table.name, table.columns, on_conflict)


def copy_of(source: Snapshot) -> Iterator[Batch]:
    """All rows, for a store of another kind, whose own audit could not see the source's schema."""
    for difference in source.schema_differences():
        refuse(Violation("schema", None, difference))
    yield EVENTS, source.events()
    yield CONTENT, source.contents(None, None)
    yield HEAD, zip(source.heads())
    yield TREE, source.nodes()
    for table in TABLES:
        yield Insert(table.name, table.columns), source.table(table)
