"""Find, in a lineage's events, what it cost and how its newest job came to commit."""

from typing import Any, NamedTuple

from ...domain.dispatch.events import (
    CallFinished,
    CallReserved,
    JobCommitted,
    JobEnqueued,
    JobReviewed,
    JobSubmitted,
)
from ...domain.dispatch.job import Job
from ...domain.dispatch.terms import Tier
from ...domain.export.commit import Commit
from ...domain.export.proof import Exhibit
from ...domain.money import to_dollars
from .source import Source

_READ = (JobEnqueued, CallReserved, CallFinished, JobSubmitted, JobReviewed, JobCommitted)
_TYPES = frozenset(event.type for event in _READ)


class Cost(NamedTuple):
    calls: int
    calls_without_cost: int
    """To a model with no price, or with no reply that reported its usage."""
    usd: str | None


class Trail:
    def __init__(self, source: Source, job: Job) -> None:
        self._source = source
        self._job = job
        self._seen: dict[type, list[Exhibit[Any]]] = {event: [] for event in _READ}
        jobs = source.state.campaign.jobs
        member: int | None = job.root
        while member is not None:
            for exhibit in source.stream(f"job/{member}", _TYPES):
                self._seen[type(exhibit.event)].append(exhibit)
            member = None if member == job.id else jobs[member].replacement

    def cost(self) -> Cost:
        """Of every generation, since the rejected ones were paid for too."""
        calls = len(self._seen[CallReserved])
        amounts = (each.event.nanousd for each in self._seen[CallFinished])
        known = [amount for amount in amounts if amount is not None]
        unknown = calls - len(known)
        return Cost(calls, unknown, None if unknown and not any(known) else to_dollars(sum(known)))

    def commit(self) -> Commit:
        seen, opened = self._seen, self._source.opened
        lineage, commit, calls = seen[JobEnqueued], seen[JobCommitted][-1], seen[CallReserved]
        if self._source.selection.with_evidence:
            payload = self._job.payload
            lineage = [opened(each) if each.event.seq == payload else each for each in lineage]
        if commit.event.result is None:
            return Commit(lineage, calls[-1], None, None, None, opened(commit))
        by_workers = (call for call in reversed(calls) if call.event.tier is not Tier.T3)
        worker_call = None if self._job.revised else next(by_workers, None)
        submission, verdict = opened(seen[JobSubmitted][-1]), opened(seen[JobReviewed][-1])
        return Commit(lineage, worker_call, submission, calls[-1], verdict, commit)
