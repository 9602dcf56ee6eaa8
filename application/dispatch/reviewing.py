"""A person's decisions on jobs. Each is an event with a name and a note."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...domain import jsontext, secrets
from ...domain.dispatch import replies, review
from ...domain.dispatch.calls import Rejected, Reply
from ...domain.dispatch.campaign import Campaign
from ...domain.dispatch.job import DEAD_ENDS, Job
from ...domain.dispatch.naming import JobName
from ...domain.dispatch.terms import Defect, Failure, Setback, Status
from ...domain.errors import InputError
from ...domain.ledger.events import Decided
from ..custody.redaction import require_unredacted
from ..ledger.handle import Ledger
from ..ledger.transaction import Transaction
from .cases import grounds_of, read_result

MAX_NOTE_CHARS = 10_000


@dataclass(frozen=True)
class Revived:
    replacements: dict[int, int]
    """Each parked job's id, to the id of its new generation."""
    released: list[int]
    """The jobs that were parked behind them, and now wait again."""


@dataclass(frozen=True)
class Withdrawn:
    job_id: int
    parked: list[int]
    """Unfinished jobs that depended on it."""
    resting_on_it: list[int]
    """Committed results that depend on it. They stay committed until they too are withdrawn."""


def retry(
    ledger: Ledger,
    jobs: Sequence[JobName] | None = None,
    *,
    reason: str | None = None,
    note: str | None = None,
) -> Revived:
    """Give parked jobs a new generation with fresh caps. With no `jobs`, all that are parked."""
    _check_note(note)
    if reason not in (None, *Failure, *Defect, *Setback):
        raise InputError(f"{reason!r} is no reason; `ralph jobs --status needs_human` shows them")
    revived = Revived({}, [])
    with ledger.transaction() as transaction:
        campaign = transaction.campaign
        chosen = _parked(campaign) if jobs is None else [campaign.named(name) for name in jobs]
        released: set[int] = set()
        # Upstream first, so that what waits behind a job is released and not retried too.
        for job in sorted({job.id: job for job in chosen}.values(), key=lambda job: job.rank):
            skip = job.id in released or (jobs is None and campaign.blocker(job))
            if not skip and reason in (None, job.reason):
                require_unredacted(transaction.state, job, "retried")
                released.update(
                    _revive(transaction, job, review.retry(campaign, job, note), revived)
                )
    return revived


def revise(
    ledger: Ledger, job: JobName, result: Mapping[str, object], *, note: str | None = None
) -> Revived:
    """Supply a corrected result. It is validated now, and the critic reviews it in the next run.

    `result` is the whole envelope, or the part under `RESULT` alone, which gets a confidence of 1.
    """
    _check_note(note)
    envelope = result if "RESULT" in result else {"RESULT": result, "CONFIDENCE": 1}
    revived = Revived({}, [])
    with ledger.transaction() as transaction:
        campaign = transaction.campaign
        parked = campaign.named(job)
        require_unredacted(transaction.state, parked, "revised")
        review.check_revisable(campaign, parked)
        try:
            text = jsontext.canonical(envelope).decode()
            if rejection := replies.screen(Reply(text))[1]:
                raise rejection
            grounds = grounds_of(campaign, parked, campaign.results_read_by(parked))
            checked = read_result(transaction.content, grounds, text)
        except (Rejected, jsontext.JsonError) as error:
            raise InputError(f"the result for {review.label(parked)} is refused: {error}") from None
        _revive(transaction, parked, review.revise(campaign, parked, checked, note), revived)
    return revived


def withdraw(ledger: Ledger, job: JobName, *, note: str | None = None) -> Withdrawn:
    """Drop queued or parked work, or retract a committed result."""
    _check_note(note)
    with ledger.transaction() as transaction:
        campaign = transaction.campaign
        target = campaign.named(job)
        behind = [other for other in campaign.downstream(target) if other.status not in DEAD_ENDS]
        transaction.append(*review.withdraw(campaign, target, note))
        return Withdrawn(
            target.id,
            parked=sorted(other.id for other in behind if other.status is Status.NEEDS_HUMAN),
            resting_on_it=sorted(other.id for other in behind if other.status is Status.COMMITTED),
        )


def _revive(transaction: Transaction, job: Job, events: list[Decided], into: Revived) -> list[int]:
    campaign = transaction.campaign
    transaction.append(*events)
    unparked = review.release_dependents(campaign, job)
    transaction.append(*unparked)
    into.replacements[job.id] = campaign.newest(job.root).id
    released = [event.job for event in unparked]
    into.released.extend(released)
    return released


def _parked(campaign: Campaign) -> list[Job]:
    return [job for job in campaign.jobs.values() if job.status is Status.NEEDS_HUMAN]


def _check_note(note: str | None) -> None:
    if note is None:
        return
    if len(note) > MAX_NOTE_CHARS or note.encode(errors="replace").decode() != note:
        raise InputError(f"a note is valid Unicode text of at most {MAX_NOTE_CHARS:,} characters")
    if secrets.holds_secret(note):
        raise InputError("the note holds what looks like a credential; remove it")
