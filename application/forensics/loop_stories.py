"""What a loop's agents changed in each phase, and what the checks and the verifier said."""

from dataclasses import dataclass

from ...domain.errors import InputError
from ...domain.ledger.violations import Refused
from ...domain.loop.state import NEWEST, Loops
from ...projections.replay.loop_story import LoopStory
from ..ledger.handle import Ledger
from .examination import Examination, Verification, examine
from .loop_storyteller import LoopStoryteller
from .moments import Moment, last_seq_by
from .records import ExaminedRecords


@dataclass(frozen=True)
class LoopReplay:
    story: LoopStory
    verification: Verification


def replay_loop(
    ledger: Ledger, loop: str = NEWEST, *, at: Moment | None = None, verbatim: bool = False
) -> LoopReplay:
    """`loop` is an id or the start of one. `verbatim` adds each prompt and transcript.

    Damage comes back in `verification`, unless it leaves nothing of the loop to tell.
    """
    trust = ledger.trust()
    with ledger.store.snapshot() as snapshot:
        end = None if at is None else last_seq_by(snapshot, at) + 1
        examination = examine(snapshot, trust)
        verification = examination.verification
        try:
            loop_id = _begun_by(examination, end).named(loop).id
        except InputError as error:
            if examination.sound < verification.events:
                raise Refused(verification.violations[0]) from error
            raise InputError(f"as of {at}, {error}" if at is not None else str(error)) from None
        examination.forget_jobs()
        storyteller = LoopStoryteller(ExaminedRecords(examination, end), loop_id, verbatim=verbatim)
        return LoopReplay(storyteller.story(), verification)


def _begun_by(examination: Examination, end: int | None) -> Loops:
    begun = Loops()
    for loop in examination.state.loops.by_id.values():
        if end is None or loop.started.seq < end:
            begun.by_id[loop.id] = loop
    return begun
