"""The full pass: verify and fold every event, in order, up to the signed head."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger import merkle
from ...domain.ledger.chain import Admitted
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.content import Content, Redacted, checked
from ...domain.ledger.note import VerifierKey
from ...domain.ledger.trust import Trust, check_head
from ...domain.ledger.violations import Report, refuse
from ...projections.state import LedgerState
from . import claims


class History:
    """Nothing in `state` is proven until `replay` has ended with no violation reported."""

    def __init__(self, snapshot: Snapshot, trust: Trust, report: Report = refuse) -> None:
        self.snapshot = snapshot
        self.keys = claims.succession(snapshot)
        self.state = LedgerState(outside.checkpoint.size for outside in trust.checkpoints)
        self.head: Checkpoint | None = None
        self.trust = trust
        self._report = report

    @property
    def key(self) -> VerifierKey | None:
        """The key in force. Its name is the ledger's origin."""
        return self.keys.key if self.keys else None

    def replay(self) -> Iterator[Admitted]:
        """Yield each legal event just after it is folded, then check the head."""
        report, chain = self._report, self.state.chain
        with collector_paused():
            yield from self.state.replay(self.snapshot.events(), report)
        self.keys = self.state.custody.keys or self.keys
        heads = self.snapshot.heads()
        self.head = check_head(heads, self.keys, chain.tree.size, self.root_at, self.trust, report)

    def fold(self) -> LedgerState:
        for _ in self.replay():
            pass
        return self.state

    def is_erased(self, seq: int) -> bool:
        """During the replay this looks ahead, since a redaction comes after what it erases."""
        if seq in self.state.custody.erased:
            return True
        return self.head is None and claims.is_erased(self.snapshot, seq)

    def content(self, seq: int) -> Content:
        stored = self.snapshot.content(seq)
        if stored is None and self.is_erased(seq):
            raise Redacted(seq)
        return checked(seq, stored, self.state.chain.commitments.get(seq))

    def root_at(self, size: int) -> bytes | None:
        chain = self.state.chain
        if not 0 < size <= chain.tree.size:
            return None
        return chain.root_at(size) or merkle.range_hash(0, size, self.subtree)

    def subtree(self, size: int, level: int) -> bytes:
        """A node from the replayed events, whatever the stored tree says."""
        replayed = self.state.chain.tree.new_nodes.get(size, level)
        return replayed or self.snapshot.subtree(size, level)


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
