"""The queries, on a PostgreSQL connection that is inside a transaction."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import Any

from ....domain.ledger.content import Content
from ....domain.ledger.streams import EventRow
from ....domain.ledger.violations import Refused
from ..snapshot import STREAM, Snapshot
from . import inspection
from .connection import Connection, Rows

SAVEPOINT = "SAVEPOINT sound"
_ROWS_AT_ONCE = 2_000
_CONTENT_AT_ONCE = 250
_SMALL_BYTES = 16_384
_NEARBY = f"""SELECT seq, salt, body FROM content
    WHERE seq >= ? AND seq < ? AND (seq = ? OR octet_length(body) < {_SMALL_BYTES})"""
_READ_AHEAD = 32
_cursor_numbers = count()


class RecentContent(dict[int, Content]):
    """Saves round trips. Like all content, it is checked against its commitment when it is used."""

    def remember(self, seq: int, content: Content) -> None:
        if len(self) >= 2_000:
            self.clear()
        if isinstance(content.body, bytes) and len(content.body) < _SMALL_BYTES:
            self[seq] = content


class PostgresSnapshot(Snapshot):
    def __init__(self, connection: Connection, address: str) -> None:
        self.connection = connection
        self.address = address
        self.recent = RecentContent()

    def errors_named(self) -> AbstractContextManager[None]:
        return nullcontext()  # The connection names every one.

    def stream(self, name: str) -> Iterator[EventRow]:
        """Nearly all are short, and a cursor takes three round trips."""
        rows = self._send(self.connection.query, f"{STREAM} LIMIT {_ROWS_AT_ONCE}", name)
        return iter(rows) if len(rows) < _ROWS_AT_ONCE else super().stream(name)

    def content(self, seq: int) -> Content | None:
        """Jobs that are claimed one after another were seeded side by side."""
        found = self.recent.get(seq)
        if found is None:
            for near, salt, body in self._send(self.connection.query, _NEARBY, *_window(seq)):
                self.recent.remember(near, content := Content(salt, body))
                found = content if near == seq else found
        return found

    def schema_differences(self) -> list[str]:
        return inspection.schema_differences(self._ask)

    def integrity_faults(self) -> list[str]:
        return inspection.integrity_faults(self._ask)

    def _row(self, sql: str, *values: object) -> Any:
        return next(iter(self._send(self.connection.query, sql, *values)), None)

    def _rows(self, sql: str, *values: object, at_most: int | None = None) -> Iterator[Any]:
        if at_most is not None and at_most <= _ROWS_AT_ONCE:
            return iter(self._send(self.connection.query, sql, *values))
        return self._through_cursor(sql, *values)

    def _through_cursor(self, sql: str, *values: object) -> Iterator[Any]:
        """One that is abandoned ends with the transaction."""
        name = f"rows{next(_cursor_numbers)}"
        batch = _CONTENT_AT_ONCE if "FROM content" in sql else _ROWS_AT_ONCE
        self._once(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", *values)
        while len(rows := self._once(f"FETCH {batch} FROM {name}")) == batch:
            yield from rows
        self._ask(f"CLOSE {name}")
        yield from rows

    def _once(self, sql: str, *values: object) -> Rows:
        return self._send(self.connection.query, sql, *values, prepare=False)

    def _ask(self, script: str) -> Rows:
        return self._send(self.connection.script, script)

    def _send(self, how: Callable[..., Rows], *what: object, **options: bool) -> Rows:
        return how(*what, **options)


class ReadOnlySnapshot(PostgresSnapshot):
    """A failed query would end the whole transaction, and an audit means to go on."""

    def _send(self, how: Callable[..., Rows], *what: object, **options: bool) -> Rows:
        try:
            return how(*what, **options)
        except Refused:
            self.connection.script(f"ROLLBACK TO {SAVEPOINT}")
            raise


class LockedSnapshot(PostgresSnapshot):
    """The log's size and head came with the write lock."""

    def __init__(
        self, connection: Connection, address: str, size: int, heads: list[object]
    ) -> None:
        super().__init__(connection, address)
        self._size, self._heads = size, heads

    def size(self) -> int:
        return self._size

    def heads(self) -> list[object]:
        return self._heads


def _window(seq: int) -> tuple[int, int, int]:
    return seq, seq + _READ_AHEAD, seq
