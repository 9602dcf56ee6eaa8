"""Store the rows of several tables in one statement, as an array for each column."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from psycopg import postgres
from psycopg.adapt import Dumper
from psycopg.pq import Format

from ....domain.ledger.violations import Violation, refuse
from ....projections.tables import Row
from ..inserts import Batch, Insert
from .connection import Connection
from .schema import TABLES

_STATEMENT_BYTES = 2_000_000
_ROW_BYTES = 200
_HEADER, _LENGTH, _BIGINT = (struct.Struct(form).pack for form in ("!iiIii", "!i", "!iq"))
_NULL = _LENGTH(-1)

Step = tuple[str, Sequence[object]]
"""A statement that changes data, and its values."""


class _Array:
    """In the server's binary form. psycopg would guess a type, and every value may be None."""

    def __init__(self, kind: str, values: Sequence[Any]) -> None:
        if kind == "bigint":
            cells = [_NULL if each is None else _BIGINT(8, each) for each in values]
        else:
            if kind == "text":
                values = [None if each is None else each.encode() for each in values]
            cells = [_NULL if each is None else _LENGTH(len(each)) + each for each in values]
        self.data = b"".join([_HEADER(1, 1, postgres.types[kind].oid, len(cells), 1), *cells])


class _ArrayDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: _Array) -> bytes:
        return obj.data


postgres.adapters.register_dumper(_Array, _ArrayDumper)


def store(connection: Connection, batches: Iterable[Batch], *last: Step) -> int:
    """Returns how many rows. A large write takes several statements, and `last` joins the last."""
    steps: list[Step] = []
    count = size = 0
    for insert, rows in batches:
        chunk: list[Row] = []
        for row in rows:
            chunk.append(row)
            count += 1
            size += _ROW_BYTES + (len(row[-1]) if isinstance(row[-1], bytes) else 0)
            if size >= _STATEMENT_BYTES:
                _run(connection, [*steps, _step(insert, chunk)])
                steps, chunk, size = [], [], 0
        if chunk:
            steps.append(_step(insert, chunk))
    _run(connection, [*steps, *last])
    return count


def _step(insert: Insert, rows: list[Row]) -> Step:
    sql, kinds = _from_arrays(insert)
    try:
        return sql, [*map(_Array, kinds, zip(*rows, strict=True), strict=False)]
    except struct.error, TypeError, AttributeError:
        refuse(Violation("storage", None, f"a cell of {insert.table} has the wrong type"))


@cache
def _from_arrays(insert: Insert) -> tuple[str, list[str]]:
    types = {column.name: column.type for column in TABLES[insert.table].columns}
    kinds = [types[name] for name in insert.columns]
    arrays = ", ".join(f"?::{kind}[]" for kind in kinds)
    return insert.sql(f"SELECT * FROM unnest({arrays})"), kinds


def _run(connection: Connection, steps: list[Step]) -> None:
    if steps:
        parts = ", ".join(f"step{number} AS ({sql})" for number, (sql, _) in enumerate(steps))
        connection.query(f"WITH {parts} SELECT", *(value for _, some in steps for value in some))
