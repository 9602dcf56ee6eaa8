"""The full pass: verify and fold every event, in order, up to the signed head."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.content import Content, checked
from ...domain.ledger.encoding import EventRow
from ...domain.ledger.events import Event
from ...domain.ledger.genesis import first_key
from ...domain.ledger.trust import Trust, check_head
from ...domain.ledger.violations import Report, refuse
from ...projections.state import LedgerState


class History:
    """Nothing in `state` is proven until `replay` has ended with no violation reported."""

    def __init__(self, snapshot: Snapshot, trust: Trust, report: Report = refuse) -> None:
        self.snapshot = snapshot
        self.key = first_key(snapshot.event_bytes(0))
        self.state = LedgerState(outside.checkpoint.size for outside in trust.checkpoints)
        self.head: Checkpoint | None = None
        self._trust = trust
        self._report = report

    def replay(self) -> Iterator[tuple[EventRow, Event]]:
        """Yield each legal event just after it is folded, then check the head."""
        admit, report, chain = self.state.admit, self._report, self.state.chain
        with collector_paused():
            for row in self.snapshot.events():
                if (event := admit(row, report)) is not None:
                    yield row, event
        heads = self.snapshot.heads()
        self.head = check_head(heads, self.key, chain.tree.size, chain.root_at, self._trust, report)

    def fold(self) -> LedgerState:
        for _ in self.replay():
            pass
        return self.state

    def content(self, seq: int) -> Content:
        return checked(seq, self.snapshot.content(seq), self.state.chain.commitments.get(seq))


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that builds many objects and no cycles, which the collector would scan in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
