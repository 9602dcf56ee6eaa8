"""Follow jobs through their streams: back to what they replaced, and on to what replaced them."""

from collections import deque
from collections.abc import Iterator

from ...domain.dispatch import events as e
from ...domain.dispatch.job import Job
from ...domain.ledger.events import Event
from ...domain.ledger.violations import Refused, Violation
from ...projections.replay.trail import Trail, follow
from .records import Records


class Lineages:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._trails: dict[int, Trail] = {}
        self._runs: dict[str, list[Event]] = {}

    def job(self, job_id: int) -> Job:
        self._load(job_id)
        return self._trails[job_id].job

    def lineage(self, job_id: int) -> list[Trail]:
        """Every generation, the first one first."""
        trails = [self._trails[self.job(self.job(job_id).root).id]]
        while (following := trails[-1].job.replacement) and self._has_begun(following):
            trails.append(self._trails[self.job(following).id])
        return trails

    def upstream(self, job: Job) -> Iterator[Job]:
        """The jobs whose results went into its own, the nearest first."""
        seen, waiting = set(), deque(job.rests_on or ())
        while waiting:
            if (job_id := waiting.popleft()) not in seen:
                seen.add(job_id)
                yield (found := self.job(job_id))
                waiting += found.rests_on or ()

    def run(self, run_id: str) -> list[Event]:
        if run_id not in self._runs:
            self._runs[run_id] = self._records.stream(f"run/{run_id}")
        return self._runs[run_id]

    def _has_begun(self, job_id: int) -> bool:
        if job_id in self._trails:
            return True
        return any(type(event) is e.JobEnqueued for event in self._records.stream(f"job/{job_id}"))

    def _load(self, job_id: int) -> None:
        unread: list[tuple[e.JobEnqueued, list[Event]]] = []
        wanted: int | None = job_id
        while wanted is not None and wanted not in self._trails:
            events = self._records.stream(f"job/{wanted}")
            first = events[0] if events else None
            if not isinstance(first, e.JobEnqueued) or (first.replaces or 0) >= wanted:
                detail = f"the event that queued job {wanted} is not in the signed tree"
                raise Refused(Violation("inclusion", None, detail, wanted))
            unread.append((first, events[1:]))
            wanted = first.replaces
        for enqueued, later in reversed(unread):
            replaced = self._trails[enqueued.replaces].job if enqueued.replaces else None
            later = sorted([*later, *self._orphanings(later)], key=lambda event: event.seq)
            self._trails[enqueued.job] = follow(enqueued, later, replaced)

    def _orphanings(self, events: list[Event]) -> list[Event]:
        """The end of each run that left one of these calls with no outcome."""
        run, unfinished = "", {}
        for event in events:
            if isinstance(event, e.JobClaimed):
                run = event.run
            elif isinstance(event, e.CallReserved):
                unfinished[event.seq] = run
            elif isinstance(event, e.CallFinished):
                unfinished.pop(event.call, None)
        return [ending for run in set(unfinished.values()) for ending in self.run(run)[1:]]
