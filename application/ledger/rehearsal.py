"""Try a write against the verified state, and store nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...projections.state import LedgerState
from .handle import Ledger
from .history import History
from .transaction import Transaction


@contextmanager
def rehearsal(ledger: Ledger) -> Iterator[Transaction]:
    if not ledger.store.exists():
        yield Transaction(LedgerState(), None, ledger.actor)
        return
    trust = ledger.trust()
    with ledger.store.snapshot() as snapshot:
        yield Transaction(History(snapshot, trust).fold(), snapshot, ledger.actor)
