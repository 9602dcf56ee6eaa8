"""The quick reads of Dispatch. They come from the derived tables, which `audit` vouches for."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from ...domain.dispatch import naming
from ...domain.dispatch.naming import JobName
from ...domain.dispatch.terms import Setback, Status
from ...domain.errors import InputError
from ...domain.jsontext import JsonObject
from ...projections.metrics import Metrics, campaign_metrics
from ...projections.tables import JobRow
from ..ledger.handle import Ledger
from ..ledger.inspection import clamp, listed
from ..ledger.reading import Reading, damage_named

_BEYOND_ANY_ID = 10**15


@dataclass(frozen=True)
class JobSummary:
    id: int
    ref: str | None
    kind: str
    status: str
    tier: str
    attempts: int
    reason: str | None


@dataclass(frozen=True)
class JobDetail(JobSummary):
    root_id: int
    generation: int
    replaced_by: int | None
    depends_on: list[int]
    """The first job of each lineage that it waits for."""
    redacted: bool
    payload: JsonObject
    retry_brief: JsonObject | None
    result: Any
    """Approved for use only when `status` is `committed`."""
    confidence: float | None
    reviewed: bool
    critic_review: JsonObject | None
    explanation: str | None
    imported_result: str | None
    """What the original dispatcher had, which has not passed today's checks."""
    last_reply: str | None


def jobs(
    ledger: Ledger,
    status: str | None = None,
    *,
    limit: int | None = None,
    after: int = 0,
    superseded: bool = True,
) -> list[JobSummary]:
    """In order of id, from the first id above `after`."""
    if status not in (None, *Status):
        raise InputError(f"{status!r} is not one of: {', '.join(Status)}")
    after, limit = min(after, _BEYOND_ANY_ID), limit and min(limit, _BEYOND_ANY_ID)
    with ledger.reading() as reading:
        rows = reading.snapshot.jobs(status, after, limit if superseded else None)
        wanted = (row for row in rows if superseded or row.status != Status.SUPERSEDED)
        return [JobSummary(*_summary(row)) for row in islice(wanted, limit)]


def show(ledger: Ledger, job: JobName) -> JobDetail:
    with ledger.reading() as reading, damage_named():
        row = find_job(reading, job)
        imported = row.reason == Setback.IMPORTED
        redacted = reading.is_erased(row.payload)
        if redacted:
            row = row._replace(brief=None, reply=None, result=None, verdict=None, explanation=None)
        envelope = reading.json(row.result) or {}
        return JobDetail(
            *_summary(row),
            root_id=row.root,
            generation=row.generation,
            replaced_by=row.replacement,
            depends_on=[int(root) for root in row.depends_on.split()],
            redacted=redacted,
            payload={} if redacted else reading.json(row.payload),
            retry_brief=reading.json(row.brief),
            result=envelope.get("RESULT"),
            confidence=envelope.get("CONFIDENCE"),
            reviewed=row.verdict is not None,
            critic_review=reading.json(row.verdict),
            explanation=None if imported else reading.text(row.explanation),
            imported_result=reading.text(row.explanation) if imported else None,
            last_reply=reading.text(row.reply),
        )


def draft(ledger: Ledger, job: JobName) -> Any:
    """A parked job's unapproved result, in the form that `revise` takes."""
    found = show(ledger, job)
    if found.status != Status.NEEDS_HUMAN:
        raise InputError(f"job {found.id} is {found.status}; only a parked job has a draft to edit")
    if found.result is None:
        raise InputError(f"job {found.id} was parked with no valid draft; `ralph show` says why")
    return found.result


def job_events(ledger: Ledger, job: JobName, limit: int = 100) -> list[JsonObject]:
    """One job's events, the newest first."""
    with ledger.reading() as reading:
        rows = list(reading.snapshot.stream(f"job/{find_job(reading, job).id}"))
        return [listed(row) for row in rows[::-1][: clamp(limit)]]


def metrics(ledger: Ledger) -> Metrics:
    with ledger.reading() as reading, damage_named():
        return campaign_metrics(reading.summary("campaign"))


def find_job(reading: Reading, name: JobName) -> JobRow:
    snapshot = reading.snapshot
    row = snapshot.job(
        naming.resolve(name, lambda id_: bool(snapshot.job(id_)), snapshot.id_of_ref)
    )
    assert row is not None
    return row


def _summary(row: JobRow) -> tuple[int, str | None, str, str, str, int, str | None]:
    return row.id, row.ref, row.kind, row.status, row.tier, row.attempts, row.reason
