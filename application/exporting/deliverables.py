"""Gather what the spreadsheet and the page show: every ref, with its result or why it has none."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from ...adapters.demo import CRITIC_MODEL, WORKER_MODEL
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Setback, Status
from ...domain.export.commit import proven_fields
from ...domain.export.deliverable import Deliverable, Entry, Heading
from ...domain.export.grounds import in_words, title
from . import loops
from .jobs import selected
from .source import DAMAGE, Source
from .trail import Cost, Trail

_BY_THE_CRITIC = (Setback.REWORK_CAP, Setback.REVISION_REJECTED)


def deliverable(source: Source, records: Path, signed: bool) -> Deliverable:
    jobs = _listed(source)
    columns: dict[str, None] = {}
    refs_in_columns = bool(jobs)
    for job in jobs:
        row = dict(_json(source, job.row) or ())
        columns |= dict.fromkeys(row)
        refs_in_columns &= job.ref in row.values()
    return Deliverable(
        name=records.stem,
        origin=source.history.key.name if signed and source.history.key else None,
        records_file=records.name,
        notices=[*_notices(source, signed)],
        status_counts=Counter(job.status.value for job in jobs),
        columns=[*columns],
        refs_in_columns=refs_in_columns,
        contents=lambda: map(_heading, jobs),
        entries=lambda: (_entry(source, job) for job in jobs),
    )


def _notices(source: Source, signed: bool) -> Iterator[str]:
    if not source.clean:
        yield "The ledger failed its audit. Do not rely on these results."
    if not source.state.campaign.jobs and loops.selected(source):
        yield "This shows jobs only. The completed loops are in the records that come with it."
    if not signed:
        yield "This export is not signed."
    if lost := source.state.custody.lost_events:
        yield f"The ledger was restored from a backup, and lost at least {lost:,} events."


def _listed(source: Source) -> list[Job]:
    """Each lineage's newest job, in the order of seeding."""
    jobs = (job for job in selected(source) if job.status is not Status.SUPERSEDED)
    if source.selection.since is not None:
        jobs = (job for job in jobs if job.status is Status.COMMITTED and _is_recent(source, job))
    return sorted(jobs, key=lambda job: job.root)


def _is_recent(source: Source, job: Job) -> bool:
    commits = source.stream(f"job/{job.id}", ("job.committed",))
    return any(source.selection.is_recent(commit.event) for commit in commits)


def _heading(job: Job) -> Heading:
    reviewed = job.status is Status.COMMITTED and job.verdict is not None
    return Heading(job.id, title(job), job.status, reviewed)


def _entry(source: Source, job: Job) -> Entry:
    trail = Trail(source, job)
    known = {
        **vars(_heading(job)),
        "columns": _json(source, job.row) or (),
        "task": (_json(source, job.payload) or {}).get("task"),
        "cost_usd": _cost(trail.cost()),
    }
    if job.status is not Status.COMMITTED:
        return Entry(**known, reason="\n".join(_reasons(source, job)))
    try:
        record = proven_fields(trail.commit())
    except DAMAGE:
        if source.clean:
            raise
        return Entry(**known, reason="its events cannot be read")
    made, lost = record["provenance"], source.lost_ground.get(job.id)
    return Entry(
        **known,
        result=record["result"],
        caution=in_words(lost) if lost else None,
        reservations=(record["critic_review"] or {}).get("MINOR_ISSUES", ()),
        worker=_named(made["worker_model"]) or made["revised_by"],
        critic=_named(made["critic_model"]),
    )


def _reasons(source: Source, job: Job) -> Iterator[str]:
    if source.state.custody.is_redacted(job.id):
        yield "redacted"
        return
    # An imported job's explanation is its old result, which has not passed today's checks.
    explained = job.explanation is not None and job.reason is not Setback.IMPORTED
    content = source.content(job.explanation) if explained and job.explanation else None
    words = content and content.body.decode(errors="replace")
    yield ": ".join(filter(None, (job.reason, words)))
    if job.reason in _BY_THE_CRITIC:
        verdict = _json(source, job.verdict) or {}
        yield from (f"• {issue}" for issue in verdict.get("CRITICAL_ISSUES", ()))


def _named(model: str | None) -> str | None:
    return f"{model} (demo rules, not a model)" if model in (WORKER_MODEL, CRITIC_MODEL) else model


def _cost(cost: Cost) -> str | None:
    return f"at least {cost.usd}" if cost.usd and cost.calls_without_cost else cost.usd


def _json(source: Source, seq: int | None) -> Any:
    content = None if seq is None else source.content(seq)
    return content and orjson.loads(content.body)
