"""Make every derived table, index and trigger again, from a log that verifies."""

from dataclasses import dataclass

from ...adapters.store.rebuild import Workshop
from ...domain.ledger.events import Event
from ...domain.ledger.streams import EventRow
from ...domain.ledger.violations import Violation, refuse
from ...projections.tables import TABLES
from ..ledger.content_audit import check_content
from ..ledger.handle import Ledger
from ..ledger.history import History


@dataclass(frozen=True)
class Rebuilt:
    events: int
    rows: dict[str, int]
    """How many each derived table now has."""
    events_reindexed: int
    schema_repairs: list[str]
    """Each table, index or trigger that was missing, altered or not Ralph's, as it was found."""


def rebuild(ledger: Ledger) -> Rebuilt:
    """Appends nothing, signs nothing and needs no private key. If it raises, nothing is changed."""
    trust = ledger.trust()
    with ledger.store.workshop() as shop:
        repairs = shop.snapshot.schema_differences()
        history = History(shop.snapshot, trust, _refuse_unless_repairable)
        misfiled = [row[0] for row, event in history.replay() if _is_misfiled(row, event)]
        for violation in check_content(history):
            refuse(violation)
        rows = _remake(shop, history, misfiled)
    return Rebuilt(history.state.chain.tree.size, rows, len(misfiled), repairs)


def _remake(shop: Workshop, history: History, misfiled: list[int]) -> dict[str, int]:
    shop.strip()
    shop.refile(misfiled)
    shop.furnish()
    rows = {"tree": shop.fill_tree(history.state.chain.tree.new_nodes)}
    return rows | {table.name: shop.fill(table, table.rows(history.state)) for table in TABLES}


def _refuse_unless_repairable(violation: Violation) -> None:
    if violation.rule != "event_columns":
        refuse(violation)


def _is_misfiled(row: EventRow, event: Event) -> bool:
    if row[0] != event.seq:
        refuse(Violation("sequence", row[0], f"its bytes say that it is event {event.seq}"))
    return row[1:4] != (event.stream, event.version, event.type)
