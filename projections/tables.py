"""The tables that serve the quick reads. They hold no content, and no decision is made from them.

A writer stores each table's `changed` rows, and audit compares the table with `rows`.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import orjson

from .loop_summary import summarise_loop
from .summary import summarise

if TYPE_CHECKING:
    from ..domain.dispatch.job import Job
    from ..domain.loop.state import Loop
    from .state import LedgerState

Row = tuple[object, ...]


class Table(NamedTuple):
    name: str
    columns: tuple[str, ...]
    """The first is the key."""
    rows: Callable[[LedgerState], Iterable[Row]]
    """In the order of the key."""
    changed: Callable[[LedgerState], Iterable[Row]]
    fixed: int = 1
    """So many leading columns never change, and an update leaves their indexes alone."""


class JobRow(NamedTuple):
    """`payload` to `explanation` are each the `seq` of the event that holds that content."""

    id: int
    root: int
    ref: str | None
    kind: str
    status: str
    tier: str
    attempts: int
    reason: str | None
    generation: int
    replacement: int | None
    depends_on: str
    payload: int
    brief: int | None
    reply: int | None
    result: int | None
    verdict: int | None
    explanation: int | None


def job_row(job: Job) -> Row:
    """In the order of `JobRow`."""
    # Plain strings: SQLite's driver binds a subclass of str several times more slowly.
    return (
        job.id,
        job.root,
        job.ref,
        job.kind,
        str(job.status),
        str(job.tier),
        job.attempts + job.review_attempts,
        job.reason and str(job.reason),
        job.generation,
        job.replacement,
        " ".join(map(str, job.depends_on)) if job.depends_on else "",
        job.payload,
        job.review_brief or job.brief,
        job.reply,
        job.result,
        job.verdict,
        job.explanation,
    )


def _changed_jobs(state: LedgerState) -> Iterable[Row]:
    jobs = state.campaign.jobs
    return (job_row(jobs[job_id]) for job_id in sorted(state.campaign.changed))


def _summary(state: LedgerState) -> Iterable[Row]:
    options = orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS
    return [("campaign", orjson.dumps(summarise(state), option=options))]


def _loop_row(loop: Loop) -> Row:
    document = orjson.dumps(summarise_loop(loop), option=orjson.OPT_SORT_KEYS)
    return loop.started.seq, loop.started.work_tree, document


JOBS = Table(
    "jobs",
    JobRow._fields,
    lambda state: map(job_row, state.campaign.jobs.values()),
    _changed_jobs,
    fixed=JobRow._fields.index("status"),
)
SUMMARY = Table("summary", ("name", "document"), _summary, _summary)
LOOPS = Table(
    "loops",
    ("seq", "work_tree", "document"),
    lambda state: map(_loop_row, state.loops.by_id.values()),
    lambda state: [_loop_row(state.loops.by_id[id_]) for id_ in state.loops.changed],
)
TABLES = (JOBS, LOOPS, SUMMARY)
