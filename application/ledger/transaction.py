"""The events of one write: sealed and folded as they are decided, and stored together."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime

from ...adapters.store.event_log import EventLog
from ...adapters.store.recorder import Attachments
from ...adapters.store.snapshot import Snapshot
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.content import SALT_BYTES, Content, Redacted, checked
from ...domain.ledger.events import ContentRedacted, Decided, Event, WithContent
from ...domain.ledger.note import Signer
from ...domain.ledger.streams import EventRow
from ...projections.state import LedgerState
from ...projections.tables import TABLES


class Transaction:
    """One that is never saved is a rehearsal: it changes its `state` and nothing else."""

    def __init__(self, state: LedgerState, stored: Snapshot | None, actor: str) -> None:
        self.state = state
        self.campaign = state.campaign
        self.events: list[Event] = []
        self._stored = stored
        self._actor = actor
        self._at = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self._contents: dict[int, Content] = {}

    def append(self, *decided: Decided) -> None:
        """Each event goes through the fold, so an illegal one raises and is never stored."""
        chain = self.state.chain
        for item in decided:
            event, commitment = item, None
            if isinstance(event, WithContent):
                content = Content(os.urandom(SALT_BYTES), event.body)
                self._contents[chain.next_seq] = content
                event, commitment = event.event, content.commitment
            sealed = chain.seal(event, self._at, self._actor, commitment)
            self.events.append(sealed)
            self.state.apply(sealed)

    def stored_stream(self, name: str) -> Iterator[EventRow]:
        """Found by index, so a caller that decides from it checks that it is whole."""
        return self._stored.stream(name) if self._stored else iter(())

    def is_erased(self, seq: int) -> bool:
        return seq in self.state.custody.erased

    def content(self, seq: int) -> Content:
        if self.is_erased(seq):
            raise Redacted(seq)
        if seq in self._contents or self._stored is None:
            return self._contents[seq]
        return checked(seq, self._stored.content(seq), self.state.chain.commitments.get(seq))

    def save(self, log: EventLog, signer: Signer) -> Checkpoint:
        """Store the events with their content, tree nodes and projections, and sign the head."""
        tree = self.state.chain.tree
        head = Checkpoint.sign(tree.size, tree.root(), signer)
        rows = [(table, table.changed(self.state)) for table in TABLES]
        redactions = (event for event in self.events if type(event) is ContentRedacted)
        erased = [each.seq for redaction in redactions for each in redaction.erased]
        first = self.events[0].seq
        more = Attachments(first, self._contents, [*tree.new_nodes], rows, bytes(head), erased)
        log.events.put(self.events, attachments=more)
        self.state.forget_changes()
        return head
