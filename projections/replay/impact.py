"""Which committed results rest on something that turned out to be bad.

A result rests on the sources in its evidence, on the call that wrote it, on the call that approved
it, and on all that its dependencies rested on when it committed. An attempt that was thrown away
does not count, and withdrawing a dependency afterwards does not clear what was built on it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...domain.dispatch import events as e
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Status
from ...domain.ledger.events import Event
from .story import Absence
from .wording import listed


@dataclass(frozen=True, slots=True)
class Affected:
    job_id: int
    ref: str | None
    kind: str
    reviewed: bool
    how: str
    through: tuple[int, ...]
    """The affected jobs that it depends on."""
    certain: bool
    """False when it is listed only because some evidence can no longer be read."""


@dataclass(frozen=True)
class Suspect:
    """Each question is asked of every call, or of every job as it commits."""

    in_call: Callable[[e.CallReserved, e.CallFinished], bool] = lambda _sent, _finished: False
    in_job: Callable[[Job], str | Absence | None] = lambda _: None
    wrote: str = ""
    approved: str = ""


def affected(
    events: Iterable[Event], jobs: Mapping[int, Job], suspect: Suspect
) -> Iterator[Affected]:
    """In the order of their commits. `jobs` is the state that `events` end in."""
    tainted: dict[int, int] = {}  # By lineage: its last job to commit, if that one is affected.
    doubts: dict[int, Absence] = {}  # Those jobs that are affected only for all anyone can tell.
    for job_id, parts in _commits(events, suspect):
        job, use = jobs[job_id], suspect.in_job(jobs[job_id])
        through = tuple(tainted[root] for root in job.depends_on if root in tainted)
        if not (parts or use or through):
            tainted.pop(job.root, None)
            continue
        tainted[job.root] = job.id
        ways = [*parts, use] if use and not isinstance(use, Absence) else parts
        certain = bool(ways) or any(upstream not in doubts for upstream in through)
        if through:
            ways.append(_dependence(job, [jobs[upstream] for upstream in through]))
        if not certain:
            doubts[job.id] = use if isinstance(use, Absence) else doubts[through[0]]
            ways.append(f"cannot be ruled out, since evidence behind it is {doubts[job.id]}")
        if job.status is Status.COMMITTED:
            reviewed, how = job.verdict is not None, "; ".join(ways)
            yield Affected(job.id, job.ref, job.kind, reviewed, how, through, certain)


def _commits(events: Iterable[Event], suspect: Suspect) -> Iterator[tuple[int, list[str]]]:
    """Each job as it commits, with the parts that suspect calls had in its result."""
    open_calls: dict[int, e.CallReserved] = {}
    last_call_suspect: set[int] = set()
    parts: dict[int, list[str]] = {}
    for event in events:
        if isinstance(event, e.CallReserved):
            open_calls[event.seq] = event
        elif isinstance(event, e.CallFinished):
            last_call_suspect.discard(event.job)
            if suspect.in_call(open_calls.pop(event.call), event):
                last_call_suspect.add(event.job)
        elif isinstance(event, e.JobSubmitted | e.JobCommitted) and event.content:
            parts[event.job] = [suspect.wrote] if event.job in last_call_suspect else []
        elif isinstance(event, e.JobReviewed) and event.job in last_call_suspect:
            parts[event.job].append(suspect.approved)
        if isinstance(event, e.JobCommitted):
            last_call_suspect.discard(event.job)
            yield event.job, parts.pop(event.job)


def _dependence(job: Job, upstream: list[Job]) -> str:
    names = listed([up.ref or f"job {up.id}" for up in upstream])
    return f"built on {names}" if job.rests_on else f"waited for {names}, but was not sent it"
