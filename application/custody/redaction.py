"""Erase a job's whole lineage, and take it out of the campaign."""

from collections.abc import Callable
from dataclasses import dataclass

from ...domain.dispatch import review
from ...domain.dispatch.campaign import Campaign
from ...domain.dispatch.events import RunDeclaredDead
from ...domain.dispatch.job import UNFINISHED, Job
from ...domain.dispatch.naming import JobName
from ...domain.dispatch.terms import Status
from ...domain.errors import InputError
from ...projections.state import LedgerState
from ..ledger.handle import Ledger
from .erasure import check_reason, erase

UNAFFECTED = (
    "Backups and exports that were made before now are unaffected, and still hold the text."
)


@dataclass(frozen=True)
class Redaction:
    jobs: list[int]
    """Every generation of the lineage."""
    erased: int
    """Pieces of content. None is left to erase when the command is run again."""
    parked: list[int]
    may_quote_it: list[int]
    """Jobs that worked from its result, or had its ref before it. Their content is kept."""
    note: str = UNAFFECTED


def redact(
    ledger: Ledger,
    job: JobName,
    *,
    reason: str,
    confirm: Callable[[str], object] | None = None,
) -> Redaction:
    """It returns only once the text is in no byte of the database. Running it again is harmless.

    `confirm` is told what is about to be erased, and raises to prevent it.
    """
    check_reason(reason)
    with ledger.store.run_lock():
        with ledger.transaction() as transaction:
            named = transaction.campaign.named(job)
            root, label = named.root, review.label(named)
        if confirm:  # Outside any transaction, so that other writers do not wait for a person.
            confirm(label)
        with ledger.transaction() as transaction:
            campaign = transaction.campaign
            lineage, newest = _lineage(campaign, root), campaign.newest(root)
            erased = erase(transaction, ledger.config, [f"job/{id_}" for id_ in lineage], reason)
            # A host that was only frozen must not come back, and record a reply that quotes it.
            transaction.append(*(RunDeclaredDead(run=dead) for dead in [*campaign.runs]))
            waiting = [each for each in campaign.downstream(newest) if each.status in UNFINISHED]
            if newest.status is not Status.WITHDRAWN:
                transaction.append(*review.withdraw(campaign, newest, None))
            parked = sorted(each.id for each in waiting if each.status is Status.NEEDS_HUMAN)
            redaction = Redaction(lineage, erased, parked, _may_quote(transaction.state, newest))
        ledger.store.scrub()
    return redaction


def require_unredacted(state: LedgerState, job: Job, action: str) -> None:
    """Before a lineage gets a new generation, which would have no payload to work from."""
    if state.custody.is_redacted(job.root):
        raise InputError(
            f"{review.label(job)} was redacted, so it cannot be {action}; "
            "seed the work again under a new ref"
        )


def _lineage(campaign: Campaign, root: int) -> list[int]:
    ids = [root]
    while (replacement := campaign.jobs[ids[-1]].replacement) is not None:
        ids.append(replacement)
    return ids


def _may_quote(state: LedgerState, redacted: Job) -> list[int]:
    campaign = state.campaign
    behind = {each.root for each in campaign.downstream(redacted)}

    def may_quote(job: Job) -> bool:
        if job.root in behind:
            return job.reply is not None or job.result is not None
        return job.ref is not None and job.ref == redacted.ref

    kept = (job for job in campaign.jobs.values() if not state.custody.is_redacted(job.id))
    return [job.id for job in kept if may_quote(job)]
