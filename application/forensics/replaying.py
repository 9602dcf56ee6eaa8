"""What happened, in order, and where the campaign stood at any moment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import orjson

from ...domain.errors import InputError
from ...domain.ledger.events import Event
from ...projections.loop_summary import LoopStanding, standing_of
from ...projections.replay.timeline import Entry, Narrator
from ...projections.state import LedgerState
from ...projections.status import CampaignStatus, campaign_status
from ...projections.tables import SUMMARY
from ..ledger.handle import Ledger
from .examination import Examination, Verification, examine
from .moments import Moment, first_seq_from, last_seq_by


@dataclass(frozen=True)
class Replay:
    verification: Verification
    as_of: int | None
    """The last event that `status` takes in. Damage can put it before the one that was asked."""
    status: CampaignStatus
    loop: LoopStanding | None
    """The one that had started last."""
    timeline: Iterator[Entry]
    """Read from the ledger as it is consumed, so only inside the `with` block."""


@contextmanager
def replay(
    ledger: Ledger, *, at: Moment | None = None, since: Moment | None = None
) -> Iterator[Replay]:
    """The whole log is checked first, so nothing is told before it is known to hold.

    Damage does not raise: it comes back in `verification`.
    """
    trust = ledger.trust()
    with ledger.store.snapshot() as snapshot:
        last = None if at is None else last_seq_by(snapshot, at)
        first = 0 if since is None else first_seq_from(snapshot, since)
        if last is not None and first > last + 1:
            raise InputError(f"--from {since} comes after --at {at}")
        then: list[tuple[CampaignStatus, LoopStanding | None]] = []

        def watch(event: Event, state: LedgerState) -> None:
            if event.seq == last:
                then.append(_standing(state))

        examination = examine(snapshot, trust, None if last is None else watch)
        if last is not None and last < examination.sound:
            as_of, standing = last, then[0]
        else:
            as_of, standing = examination.sound - 1, _standing(examination.state)
        examination.forget_jobs()
        timeline = _timeline(examination, first, None if last is None else last + 1)
        yield Replay(examination.verification, as_of if as_of >= 0 else None, *standing, timeline)


def _status(state: LedgerState) -> CampaignStatus:
    """By way of the very row that a writer would store, and `status` would read."""
    document = next(row[1] for row in SUMMARY.rows(state) if row[0] == "campaign")
    assert isinstance(document, bytes)
    return campaign_status(orjson.loads(document))


def _standing(state: LedgerState) -> tuple[CampaignStatus, LoopStanding | None]:
    loops = state.loops
    return _status(state), standing_of(loops.named()) if loops.by_id else None


def _timeline(examination: Examination, first: int, end: int | None) -> Iterator[Entry]:
    narrator = Narrator()
    for event, signed in examination.events(0, end):
        if event.seq < first:
            narrator.note(event)
        else:
            yield narrator.tell(event, signed)
