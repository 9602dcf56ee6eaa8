"""Every query, on one consistent view of the database. Nothing that it returns is trusted yet."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from ...domain.ledger.content import Content
from ...domain.ledger.merkle import LOWEST_STORED_LEVEL, leaf_hash, root_of
from ...domain.ledger.streams import EventRow
from ...projections.tables import JobRow, Row, Table

SIZE = "SELECT coalesce(max(seq), -1) + 1 FROM events"
HEADS = "SELECT note FROM head LIMIT 2"
_EVENTS = "SELECT seq, originator_id, originator_version, topic, state FROM events"
STREAM = f"{_EVENTS} WHERE originator_id = ? ORDER BY originator_version"
_JOBS = f"SELECT {', '.join(JobRow._fields)} FROM jobs"
_NO_LIMIT = 2**62


class Snapshot(ABC):
    address: str
    """What `open_store` takes. It may hold a password."""

    @abstractmethod
    def errors_named(self) -> AbstractContextManager[None]:
        """For a reader that means to go on after a query fails."""

    # The log

    def size(self) -> int:
        return int(self._value(SIZE))

    def heads(self) -> list[object]:
        return [note for (note,) in self._rows(HEADS, at_most=2)]

    def events(self, start: int | None = None, end: int = _NO_LIMIT) -> Iterator[EventRow]:
        if start is None:
            return self._rows(f"{_EVENTS} ORDER BY seq")
        sql = f"{_EVENTS} WHERE seq >= ? AND seq < ? ORDER BY seq"
        return self._rows(sql, start, end, at_most=end - start)

    def event_bytes(self, seq: int) -> bytes | None:
        data = self._value("SELECT state FROM events WHERE seq = ?", seq)
        return data if isinstance(data, bytes) else None

    def stream(self, name: str) -> Iterator[EventRow]:
        return self._rows(STREAM, name)

    def newest_events(self, limit: int) -> Iterator[EventRow]:
        return self._rows(f"{_EVENTS} ORDER BY seq DESC LIMIT ?", limit, at_most=limit)

    def content(self, seq: int) -> Content | None:
        row = self._row("SELECT salt, body FROM content WHERE seq = ?", seq)
        return None if row is None else Content(*row)

    def contents(self, start: int | None, end: int | None) -> Iterator[tuple[int, bytes, bytes]]:
        """None leaves that side open, so that no stray row is out of reach."""
        sql = "SELECT seq, salt, body FROM content WHERE seq BETWEEN ? AND ? ORDER BY seq"
        first, last = -(2**63) if start is None else start, 2**63 - 1 if end is None else end - 1
        return self._rows(sql, first, last)

    def small_contents(self, seqs: Sequence[int], under: int) -> Iterator[tuple[int, bytes, bytes]]:
        if not seqs:
            return iter(())
        among = f"seq IN ({', '.join('?' * len(seqs))})"
        sql = f"SELECT seq, salt, body FROM content WHERE {among} AND length(body) < ?"
        return self._rows(sql, *seqs, under, at_most=len(seqs))

    # The tree

    def subtree(self, size: int, level: int) -> bytes:
        """A node's digest. Missing or damaged rows give a wrong one, which no proof accepts."""
        if level >= LOWEST_STORED_LEVEL:
            digest = self._value(
                "SELECT digest FROM tree WHERE size = ? AND level = ?", size, level
            )
            return digest if isinstance(digest, bytes) else b""
        leaves = (data for *_, data in self.events(size - (1 << level), size))
        return root_of([leaf_hash(data if isinstance(data, bytes) else b"") for data in leaves])

    def nodes(self) -> Iterator[Row]:
        return self._rows("SELECT size, level, digest FROM tree ORDER BY size, level")

    # Projections

    def table(self, table: Table) -> Iterator[Row]:
        return self._rows(f"SELECT {', '.join(table.columns)} FROM {table.name} ORDER BY 1")

    def summary(self, name: str) -> object:
        return self._value("SELECT document FROM summary WHERE name = ?", name)

    def job(self, job_id: int) -> JobRow | None:
        row = self._row(f"{_JOBS} WHERE id = ?", job_id)
        return None if row is None else JobRow._make(row)

    def job_count(self) -> int:
        return int(self._value("SELECT count(*) FROM jobs"))

    def id_of_ref(self, ref: str) -> int | None:
        sql = "SELECT id FROM jobs WHERE ref = ? ORDER BY root DESC, id DESC LIMIT 1"
        job_id: int | None = self._value(sql, ref)
        return job_id

    def jobs(
        self, status: str | None = None, after: int = 0, limit: int | None = None
    ) -> Iterable[JobRow]:
        condition, values = ("status = ? AND ", [status]) if status else ("", [])
        sql = f"{_JOBS} WHERE {condition}id > ? ORDER BY id LIMIT ?"
        page = _NO_LIMIT if limit is None else limit
        return map(JobRow._make, self._rows(sql, *values, after, page, at_most=page))

    # The database itself

    @abstractmethod
    def schema_differences(self) -> list[str]:
        """Each thing that is not as Ralph defines it, in words."""

    @abstractmethod
    def integrity_faults(self) -> list[str]:
        """Such as an index that does not agree with its table."""

    @abstractmethod
    def _row(self, sql: str, *values: object) -> Any:
        """The first, or None."""

    @abstractmethod
    def _rows(self, sql: str, *values: object, at_most: int | None = None) -> Iterator[Any]:
        """Streamed. `at_most` says how many there can be, which lets a server send few at once."""

    def _value(self, sql: str, *values: object) -> Any:
        row = self._row(sql, *values)
        return None if row is None else row[0]
