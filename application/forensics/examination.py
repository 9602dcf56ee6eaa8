"""What can still be believed of a ledger, once every event has been checked.

Events before the first damage chain from event 0 and obey the rules, so they are told, and state is
folded from them. A later event is told only if it is proven to be in the signed tree.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ...adapters.store.snapshot import Snapshot
from ...domain import catalog
from ...domain.dispatch.campaign import Campaign
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.events import Event
from ...domain.ledger.trust import Assurance, Trust
from ...domain.ledger.violations import Refused, Violation
from ...projections.state import LedgerState
from ..auditing import Audit
from ..ledger.content_audit import check_content
from ..ledger.history import History
from ..ledger.reading import Reading
from .proofs import Prover

_VIOLATIONS_LISTED = 20
_UNREADABLE = "the file is damaged here, and SQLite cannot read on"
# These find fault with the whole ledger, or with what is derived from it: no one event is to blame.
_NOT_OF_ONE_EVENT = {
    *("genesis", "origin", "untrusted_key", "head_signature", "head_root"),
    *("checkpoint", "rollback", "fork", "schema", "tree", "projection", "integrity"),
}
# These leave the event's own bytes sound.
_BESIDE_AN_EVENT = {"content", "event_columns"}


@dataclass
class Verification:
    scope: Literal["whole_log", "whole_chain", "inclusion_proofs"]
    """`whole_chain` shows that no event is hidden; `whole_log` also checks rules and content."""
    assurance: Assurance
    origin: str | None
    events: int
    verified: bool = True
    first_bad_event: int | None = None
    violations: list[Violation] = field(default_factory=list)
    """The first few. `audit` lists them all."""

    def fault(self, violation: Violation) -> None:
        self.verified = False
        if violation not in self.violations and len(self.violations) < _VIOLATIONS_LISTED:
            self.violations.append(violation)
        if self.first_bad_event is None and violation.rule not in _NOT_OF_ONE_EVENT:
            self.first_bad_event = violation.seq


class Examination:
    def __init__(self, history: History, violations: list[Violation]) -> None:
        self.history = history
        history.state.forget_changes()
        head, chain = history.head, history.state.chain
        torn = head is None and any(violation.rule == "storage" for violation in violations)
        if torn and (head := _head_by_proof(history)) and head.size > chain.next_seq:
            violations = [Violation("storage", chain.next_seq, _UNREADABLE), *violations]
        self._all_signed = head is not None and head.root == chain.tree.root()
        self._prover = Prover(history.snapshot, head.size, head.root) if head else None
        self._signed_size = head.size if head else 0
        self.verification = Verification(
            "whole_log",
            Assurance.SIGNED if head else Assurance.NONE,
            history.key.name if history.key else None,
            max(chain.tree.size, self._signed_size),
        )
        faults = sorted(filter(self._is_to_blame, violations), key=_gravest_first)
        for violation in faults:
            self.verification.fault(violation)
        breaks = (v.seq for v in faults if v.rule not in _NOT_OF_ONE_EVENT | _BESIDE_AN_EVENT)
        self.sound = min([chain.next_seq, *(seq for seq in breaks if seq is not None)])
        """How many events come before the first damage."""

    @cached_property
    def state(self) -> LedgerState:
        """As of the last sound event."""
        if self.sound == self.history.state.chain.next_seq:
            return self.history.state
        self.forget_jobs()
        state = LedgerState()
        state.fold(self.history.snapshot.events(0, self.sound), lambda _: None)
        return state

    def forget_jobs(self) -> None:
        """They are most of the memory in use. After this, `state` may not be asked for again."""
        self.history.state.campaign = Campaign()
        vars(self).pop("state", None)

    def events(self, start: int = 0, end: int | None = None) -> Iterator[tuple[Event, bool]]:
        """Each event that can be told, and whether a trusted signature covers it."""
        snapshot = self.history.snapshot
        end = self.verification.events if end is None else end
        for seq, _, _, _, data in snapshot.events(start, min(end, self.sound)):
            yield catalog.decode(data), self._all_signed or self._proves(seq, data)
        if end > self.sound and not self.verification.verified:
            yield from self._past_the_damage(max(start, self.sound), end)

    def sound_events(self) -> Iterator[Event]:
        """The events that `state` is folded from."""
        return (catalog.decode(row[4]) for row in self.history.snapshot.events(0, self.sound))

    def _past_the_damage(self, start: int, end: int) -> Iterator[tuple[Event, bool]]:
        snapshot = self.history.snapshot
        # A row at a time, so that a torn page costs only the events on it. The head bounds the
        # search, since a damaged row's `seq` can be any number.
        for seq in range(start, min(end, self._signed_size)):
            with suppress(Refused, ValueError), snapshot.errors_named():  # Already reported.
                data = snapshot.event_bytes(seq)
                if data and self._proves(seq, data):
                    yield catalog.decode(data), True

    def _proves(self, seq: int, data: object) -> bool:
        return self._prover is not None and self._prover.proves(seq, data)

    def _is_to_blame(self, violation: Violation) -> bool:
        """A broken link has two ends, and the signed tree can tell which of them was changed."""
        if violation.rule != "chain" or violation.seq is None or self._all_signed:
            return True
        return not self._proves(violation.seq, self.history.snapshot.event_bytes(violation.seq))


def examine(
    snapshot: Snapshot, trust: Trust, watch: Callable[[Event, LedgerState], None] | None = None
) -> Examination:
    """Check the log, its content and its head. `watch` sees the state after each event."""
    found = Audit()
    history = History(snapshot, trust, found.report)
    try:
        with snapshot.errors_named():
            for _, event in history.replay():
                if watch:
                    watch(event, history.state)
            for violation in check_content(history):
                found.report(violation)
    except Refused as unreadable:
        found.report(unreadable.violation)
    return Examination(history, found.violations)


def _head_by_proof(history: History) -> Checkpoint | None:
    """For when a torn page ended the pass before the head was reached."""
    with suppress(Refused), history.snapshot.errors_named():
        return Reading(history.snapshot, history.trust).head
    return None


def _gravest_first(violation: Violation) -> tuple[bool, int]:
    return violation.rule in _NOT_OF_ONE_EVENT or violation.seq is None, violation.seq or 0
