"""Which job goes next. Jobs wait here only when ready, so blocked ones cost nothing."""

import heapq
from collections.abc import Callable

from .campaign import Campaign
from .health import Health, Jitter, Trouble
from .job import Job
from .terms import Tier

FIRST_BACKOFF_SECONDS = 5.0
DEFERRAL_SECONDS = 600.0

CanAfford = Callable[[int, int], bool]
"""Whether the budgets cover so many more drafts, and so many more reviews."""


class Schedule:
    """Serves one tier at a time, in batches, so that a local server keeps one model loaded."""

    def __init__(self, batch: int, jitter: Jitter, *, endless: bool) -> None:
        """An `endless` run has no next one to defer a job to, so it tries again much later."""
        self._endless = endless
        self.tier = Tier.T1
        self.deferred: set[int] = set()
        self._batch = batch
        self._jitter = jitter
        self._troubles: dict[int, Trouble] = {}
        self._jobs: dict[int, Job] = {}
        self._ready: dict[Tier, list[tuple[int, int, int]]] = {tier: [] for tier in Tier}
        self._backing_off: list[tuple[float, int]] = []

    def follow(self, campaign: Campaign) -> None:
        """Queue the campaign's ready jobs, now and whenever one becomes ready."""
        self._jobs = campaign.jobs
        self.clear()
        campaign.on_ready = self.offer
        for job in campaign.jobs.values():
            if job.is_ready:
                self.offer(job)

    def clear(self) -> None:
        self._backing_off.clear()
        for queue in self._ready.values():
            queue.clear()

    def offer(self, job: Job) -> None:
        trouble = self._troubles.get(job.id)
        if trouble is None:
            self._queue(job, 0)
        elif job.id not in self.deferred:
            heapq.heappush(self._backing_off, (trouble.not_before, job.id))

    def wake(self, now: float) -> None:
        while self._backing_off and self._backing_off[0][0] <= now:
            _, job_id = heapq.heappop(self._backing_off)
            trouble = self._troubles.get(job_id)
            self._queue(self._jobs[job_id], trouble.failures if trouble else 0)

    @property
    def next_wake(self) -> float | None:
        return self._backing_off[0][0] if self._backing_off else None

    @property
    def is_empty(self) -> bool:
        return not self._backing_off and not any(map(self.peek, Tier))

    def wanted_tier(self, reviews_to_come: int, can_afford: CanAfford) -> Tier | None:
        """A higher tier goes next once a batch waits there, or the budget only just covers it.

        `reviews_to_come` counts the gated drafts in flight.
        """
        t1, t2, t3 = (len(self._ready[tier]) if self.peek(tier) else 0 for tier in Tier)
        if t3 and (self.tier is Tier.T3 or t3 >= self._batch):
            return Tier.T3
        owed = t3 + reviews_to_come
        if owed and not can_afford(1, owed + 1):
            return Tier.T3
        if t2 and (
            self.tier is Tier.T2 or t2 >= self._batch or not can_afford(t2 + 1, owed + t2 + 1)
        ):
            return Tier.T2
        return Tier.T1 if t1 else Tier.T2 if t2 else Tier.T3 if t3 else None

    def least_troubled_tier(self, preferred: Tier) -> Tier:
        """Where to probe an outage from, so that a few poison jobs cannot pass for one."""
        waiting = (tier for tier in (preferred, *reversed(Tier)) if self.peek(tier))
        return min(waiting, key=lambda tier: self._ready[tier][0][0], default=preferred)

    def peek(self, tier: Tier) -> Job | None:
        """The next job of a tier, passing over any that was withdrawn or taken meanwhile."""
        queue = self._ready[tier]
        while queue:
            job = self._jobs[queue[0][2]]
            if job.is_ready and job.next_tier is tier:
                return job
            heapq.heappop(queue)
        return None

    def pop(self, tier: Tier) -> None:
        heapq.heappop(self._ready[tier])

    def drop_tier(self, tier: Tier) -> None:
        self._ready[tier].clear()

    def is_suspect(self, job_id: int, health: Health) -> bool:
        return job_id in self._troubles and self._troubles[job_id].is_suspect(health)

    def back_off(self, job_id: int, health: Health, now: float) -> None:
        """It also goes behind the jobs that have not failed."""
        trouble = self._troubles.setdefault(job_id, Trouble(health.answers))
        trouble.add_failure(health, now, FIRST_BACKOFF_SECONDS, self._jitter)
        if trouble.is_lasting and not health.is_down:
            trouble.not_before = now + DEFERRAL_SECONDS
            if not self._endless:
                self.deferred.add(job_id)

    def forgive(self, job_id: int) -> None:
        self._troubles.pop(job_id, None)

    def _queue(self, job: Job, rank: int) -> None:
        # By lineage, so that a rework comes before work that has not started.
        heapq.heappush(self._ready[job.next_tier], (rank, job.root, job.id))
