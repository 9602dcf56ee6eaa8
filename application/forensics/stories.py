"""Why one job was committed or parked.

Only that lineage is decoded. Each of its events is proven against the signed head, and the chain is
hashed to show that it has no more. Derived rows only say where to look: at the first doubt they are
set aside, and the whole log is checked.
"""

from contextlib import suppress
from dataclasses import dataclass

from ...adapters.store.snapshot import Snapshot
from ...domain.dispatch import naming
from ...domain.dispatch.naming import JobName
from ...domain.errors import InputError
from ...domain.ledger.trust import Trust
from ...domain.ledger.violations import Refused
from ...projections.replay.story import Story
from ..dispatch.inspection import find_job
from ..ledger.handle import Ledger
from ..ledger.reading import Reading, damage_named
from .examination import Verification, examine
from .moments import Moment, last_seq_by
from .records import ExaminedRecords, ProvenRecords
from .storyteller import Storyteller


@dataclass(frozen=True)
class JobReplay:
    story: Story
    verification: Verification


def replay_job(
    ledger: Ledger, job: JobName, *, at: Moment | None = None, quick: bool = False
) -> JobReplay:
    """Damage comes back in `verification`, unless it leaves nothing of the job to tell.

    `quick` does not hash the chain, and so trusts the index to have left no event out.
    """
    trust = ledger.trust()
    with ledger.store.snapshot() as snapshot:
        if at is None:
            with suppress(Refused, InputError), snapshot.errors_named(), damage_named():
                if proven := _from_proofs(Reading(snapshot, trust), job, quick):
                    return proven
        return _from_whole_log(snapshot, trust, job, at)


def _from_proofs(reading: Reading, name: JobName, quick: bool) -> JobReplay | None:
    if reading.head is None:
        return None
    records, hint = ProvenRecords(reading, reading.head), find_job(reading, name)
    story = Storyteller(records).story(hint.id)
    ids = {generation.job_id for generation in story.generations}
    naming.resolve(name, ids.__contains__, lambda ref: hint.id if ref == story.ref else None)
    if not quick:
        records.require_nothing_hidden(story.ref)
    newest = reading.snapshot.job(story.job_id)
    agreed = newest is not None and newest.status == story.status and newest.replacement is None
    verification = records.verification
    return JobReplay(story, verification) if agreed and verification.verified else None


def _from_whole_log(
    snapshot: Snapshot, trust: Trust, name: JobName, at: Moment | None
) -> JobReplay:
    end = None if at is None else last_seq_by(snapshot, at) + 1
    examination = examine(snapshot, trust)
    examination.forget_jobs()
    records, verification = ExaminedRecords(examination, end), examination.verification
    try:
        return JobReplay(Storyteller(records).story(records.job_named(name)), verification)
    except (InputError, Refused) as error:
        if examination.sound < verification.events or verification.first_bad_event is not None:
            raise Refused(verification.violations[0]) from error
        if at is not None:
            raise InputError(f"as of {at}, {error}") from None
        raise
