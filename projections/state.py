"""All that the events add up to. Writers, audit, replay and rebuild share this one fold."""

import itertools
from collections.abc import Iterable, Iterator

from ..domain import catalog
from ..domain.dispatch.campaign import Campaign
from ..domain.dispatch.transitions import TRANSITIONS
from ..domain.ledger.batches import batches
from ..domain.ledger.chain import Admitted, Chain
from ..domain.ledger.custody import CUSTODY_TRANSITIONS, Custody
from ..domain.ledger.events import Event
from ..domain.ledger.streams import EventRow
from ..domain.ledger.violations import IllegalEvent, Report, Violation
from ..domain.loop import transitions as loop_transitions
from ..domain.loop.events import LoopEvent
from ..domain.loop.state import Loops
from .call_tally import TALLIES, CallTally


class LedgerState:
    def __init__(self, remember_roots_at: Iterable[int] = ()) -> None:
        self.chain = Chain(catalog.decode, remember_roots_at)
        self.custody = Custody()
        self.campaign = Campaign()
        self.calls = CallTally()
        self.loops = Loops()

    def replay(self, rows: Iterable[EventRow], report: Report) -> Iterator[Admitted]:
        """Check and fold stored events. Yields each legal one, just after it is folded.

        Meanwhile `chain` is up to a batch further on. Faults are still reported in the log's order.
        """
        for checked in itertools.chain.from_iterable(batches(self.chain.checked(rows))):
            if isinstance(checked, Violation):
                report(checked)
                continue
            row, event = checked
            try:
                self.apply(event)
            except IllegalEvent as error:
                report(Violation(error.rule, row[0], str(error), getattr(event, "job", None)))
            else:
                yield checked

    def fold(self, rows: Iterable[EventRow], report: Report) -> None:
        for _ in self.replay(rows, report):
            pass

    def apply(self, event: Event) -> None:
        kind = type(event)
        if kind in TRANSITIONS:
            TRANSITIONS[kind](self.campaign, event)
            if kind in TALLIES:
                TALLIES[kind](self.calls, event)
        elif isinstance(event, LoopEvent):
            loop_transitions.apply(self.loops, event)
        else:
            CUSTODY_TRANSITIONS[kind](self.custody, event)

    def forget_changes(self) -> None:
        """Call this once the derived tables are known to be up to date."""
        self.campaign.changed.clear()
        self.loops.changed.clear()
        self.chain.tree.new_nodes.clear()
