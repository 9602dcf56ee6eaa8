"""Hold everything that is stored beside the events against what the replay gives."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger.violations import Violation
from ...projections.tables import JOBS, TABLES, Row
from .differences import differences

if TYPE_CHECKING:
    from .history import History


def check_tree(history: History) -> Iterator[Violation]:
    expected = (
        ((size, level), digest) for size, level, digest in history.state.chain.tree.new_nodes
    )
    stored = (((size, level), digest) for size, level, digest in history.snapshot.nodes())
    for key, wanted, found in differences(expected, stored):
        seq = key[0] - 1 if wanted else None
        problem = "is missing" if not found else "is wrong" if wanted else "does not belong"
        yield Violation("tree", seq, f"the tree's node at size and level {key} {problem}")


def check_projections(history: History) -> Iterator[Violation]:
    for table in TABLES:
        expected = iter(table.rows(history.state))
        for key, wanted, found in differences(expected, history.snapshot.table(table)):
            problem = _difference(table.columns, wanted, found)
            job_id = key if table is JOBS else None
            yield Violation("projection", None, f"{table.name} row {key!r}: {problem}", job_id)


def check_schema(history: History) -> Iterator[Violation]:
    return (Violation("schema", None, fault) for fault in history.snapshot.schema_differences())


def check_file(snapshot: Snapshot) -> Iterator[Violation]:
    """A doctored index can hide rows while every cell is intact."""
    return (Violation("integrity", None, fault) for fault in snapshot.integrity_faults())


def _difference(columns: tuple[str, ...], wanted: Row | None, found: Row | None) -> str:
    if wanted is None or found is None:
        return "it is missing" if wanted else "no event accounts for it"
    wrong = [name for name, a, b in zip(columns, wanted, found, strict=True) if a != b]
    return f"{', '.join(wrong)} is not what the events give"
