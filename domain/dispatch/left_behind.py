"""Warnings of the jobs that a sheet no longer backs.

They are not withdrawn unasked: a filtered sheet looks the same, and the work was paid for.
"""

from collections.abc import Callable

import orjson

from ..wording import count_of, some_of
from .campaign import Campaign
from .manifest import Batch
from .terms import Status


def deleted_rows(
    campaign: Campaign, batch: Batch, stored: Callable[[int], bytes | None]
) -> list[str]:
    """A job is this sheet's if its row has the columns that the sheet has, or had until now."""
    row = next((spec.row for spec in batch.specs if spec.row), None)
    if row is None:
        return []
    present = {*batch.skipped, *(spec.ref for spec in batch.specs)}
    jobs = ((ref, campaign.newest(root)) for ref, root in campaign.root_by_ref.items())
    rows = {ref: job.row for ref, job in jobs if job.row and job.status is not Status.WITHDRAWN}
    if rows.keys() <= present:
        return []
    columns = {ref: _columns(stored(seq)) for ref, seq in rows.items()}
    ours = {_columns(row), *(columns[ref] for ref in columns if ref in present)}
    gone = [f'"{ref}"' for ref in columns if ref not in present and columns[ref] in ours]
    if not gone:
        return []
    return [
        f"the sheet has no row now for {count_of(len(gone), 'job')}: {some_of(gone, len(gone))}. "
        "Each stays, and is exported, until `ralph review withdraw REF` drops it"
    ]


def _columns(row: bytes | None) -> frozenset[str]:
    return frozenset(name for name, _ in orjson.loads(row or b"[]"))


def results_left_standing(campaign: Campaign, skipped: list[str]) -> list[str]:
    known = (campaign.root_by_ref.get(ref) for ref in skipped)
    return [
        f'"{job.ref}" has no source now, but job {job.id} stands on those it was seeded with; '
        f"`ralph review withdraw id:{job.id}` drops it"
        for job in (campaign.newest(root) for root in known if root)
        if job.status is not Status.WITHDRAWN
    ]
