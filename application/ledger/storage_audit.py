"""Hold everything that is stored beside the events against what the replay gives."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...domain.ledger.content import Content, fault_in
from ...domain.ledger.violations import Violation
from ...projections.tables import JOBS, TABLES, Row
from .history import History


def check_content(history: History) -> Iterator[Violation]:
    named, stored = history.state.chain.commitments, history.snapshot.contents()
    erased = history.state.custody.erased
    for seq, commitment, row in _aligned(iter(named), stored):
        content = row and Content(row[1], row[2])
        if seq in erased:
            if content:
                yield Violation("redaction", seq, "its content was redacted, and is still stored")
        elif fault := fault_in(seq, content, commitment and commitment[1]):
            yield fault


def check_tree(history: History) -> Iterator[Violation]:
    expected = (
        ((size, level), digest) for size, level, digest in history.state.chain.tree.new_nodes
    )
    stored = (((size, level), digest) for size, level, digest in history.snapshot.nodes())
    for key, wanted, found in _aligned(expected, stored):
        if wanted != found:
            seq = key[0] - 1 if wanted else None
            problem = "is missing" if not found else "is wrong" if wanted else "does not belong"
            yield Violation("tree", seq, f"the tree's node at size and level {key} {problem}")


def check_projections(history: History) -> Iterator[Violation]:
    for table in TABLES:
        expected = iter(table.rows(history.state))
        for key, wanted, found in _aligned(expected, history.snapshot.table(table)):
            if wanted != found:
                problem = _difference(table.columns, wanted, found)
                job_id = key if table is JOBS else None
                yield Violation("projection", None, f"{table.name} row {key!r}: {problem}", job_id)


def check_schema(history: History) -> Iterator[Violation]:
    return (Violation("schema", None, fault) for fault in history.snapshot.schema_differences())


def check_file(history: History) -> Iterator[Violation]:
    """A doctored index can hide rows while every cell is intact."""
    return (Violation("integrity", None, fault) for fault in history.snapshot.integrity_faults())


def _difference(columns: tuple[str, ...], wanted: Row | None, found: Row | None) -> str:
    if wanted is None or found is None:
        return "it is missing" if wanted else "no event accounts for it"
    wrong = [name for name, a, b in zip(columns, wanted, found, strict=True) if a != b]
    return f"{', '.join(wrong)} is not what the events give"


def _aligned(expected: Iterator[Any], stored: Iterator[Any]) -> Iterable[tuple[Any, Any, Any]]:
    """Pair two runs of rows that are sorted by their first member: (key, expected, stored)."""
    wanted, found = next(expected, None), next(stored, None)
    while wanted is not None or found is not None:
        if wanted is not None and found is not None and wanted[0] == found[0]:
            yield wanted[0], wanted, found
            wanted, found = next(expected, None), next(stored, None)
        elif wanted is not None and (found is None or _sorts_before(wanted[0], found[0])):
            yield wanted[0], wanted, None
            wanted = next(expected, None)
        else:
            assert found is not None
            yield found[0], None, found
            found = next(stored, None)


def _sorts_before(expected_key: Any, stored_key: Any) -> bool:
    try:
        return bool(expected_key < stored_key)
    except TypeError:  # A stored key of the wrong type belongs nowhere.
        return False
