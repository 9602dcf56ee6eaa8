"""One write transaction in which all but the log's own rows can be taken down and made again."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import orjson

from ...domain.ledger.merkle import Node
from ...projections.tables import Row, Table
from .inserts import TREE, Insert
from .snapshot import Snapshot


class Workshop(ABC):
    snapshot: Snapshot

    @abstractmethod
    def strip(self) -> None:
        """Leave only the tables of the log, each defined as Ralph defines it."""

    def refile(self, seqs: Iterable[int]) -> None:
        """Set these events' index columns from their bytes."""
        for seq in seqs:
            event = orjson.loads(self.snapshot.event_bytes(seq) or b"")
            self._execute(
                "UPDATE events SET originator_id = ?, originator_version = ?, topic = ? "
                "WHERE seq = ?",
                *(event["stream"], event["version"], event["type"], seq),
            )

    @abstractmethod
    def furnish(self) -> None:
        """Make the guards, and the derived tables with no rows."""

    def fill_tree(self, nodes: Iterable[Node]) -> int:
        return self._insert(TREE, nodes)

    def fill(self, table: Table, rows: Iterable[Row]) -> int:
        return self._insert(Insert(table.name, table.columns), rows)

    @abstractmethod
    def _execute(self, sql: str, *values: object) -> None: ...

    @abstractmethod
    def _insert(self, insert: Insert, rows: Iterable[Row]) -> int: ...
