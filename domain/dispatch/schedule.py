"""Which job goes next. Jobs wait here only when ready, so blocked ones cost nothing."""

import heapq
from collections.abc import Callable, Collection

from .campaign import Campaign
from .health import Health, Jitter, Trouble
from .job import Job
from .terms import Tier

FIRST_BACKOFF_SECONDS = 5.0
DEFERRAL_SECONDS = 600.0
_T1, _T2, _T3 = Tier  # Every claim asks for these, and an enum's members are slow to find.

CanAfford = Callable[[int, int], bool]
"""Whether the budgets cover so many more drafts, and so many more reviews."""


class Schedule:
    """Serves one tier at a time, in batches, so that a local server keeps one model loaded."""

    def __init__(
        self, tiers: Collection[Tier], batch: int, jitter: Jitter, *, endless: bool
    ) -> None:
        """An `endless` run has no next one to defer a job to, so it tries again much later."""
        self._endless = endless
        self._served = tuple(tier for tier in Tier if tier in tiers)
        self._unserved = tuple(tier for tier in Tier if tier not in tiers)
        self.tier = self._served[0]
        self._deferred: set[int] = set()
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
        elif job.id not in self._deferred:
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
        """Whether nothing waits for this run. Another may have taken a job that is backing off."""
        if any(map(self.peek, self._served)):
            return False
        return not any(self._jobs[job_id].is_ready for _, job_id in self._backing_off)

    @property
    def deferred(self) -> int:
        return sum(self._jobs[job_id].is_ready for job_id in self._deferred)

    @property
    def left_to_other_tiers(self) -> int:
        if not self._unserved:
            return 0
        return sum(job.is_ready and job.next_tier in self._unserved for job in self._jobs.values())

    def awaits_other_runs(self, campaign: Campaign, their_tiers: Collection[Tier]) -> bool:
        """For an idle run: their calls may bring it work, or be orphaned, and so may their jobs.

        With a job deferred it waits for no job of theirs, since they may be waiting for that one.
        """
        theirs = any(self.peek(tier) for tier in self._unserved if tier in their_tiers)
        return bool(campaign.calls) or (theirs and not self.deferred)

    def wanted_tier(
        self, reviews_to_come: int, can_afford: CanAfford, *, has_critic: bool
    ) -> Tier | None:
        """A higher tier goes next once a batch waits there, or the budget only just covers it.

        `reviews_to_come` counts the gated drafts in flight. If only another run is the critic, T3
        means that this one should leave the budget to it.
        """
        t1, t2, t3 = waiting = self._waiting(_T1), self._waiting(_T2), self._waiting(_T3)
        owed = t3 + reviews_to_come if has_critic else 0
        if self._unserved:
            t1, t2, t3 = (n * (tier in self._served) for n, tier in zip(waiting, Tier, strict=True))
        if t3 and (self.tier is _T3 or t3 >= self._batch):
            return _T3
        if owed and not can_afford(1, owed + 1):
            return _T3
        if t2 and (self.tier is _T2 or t2 >= self._batch or not can_afford(t2 + 1, owed + t2 + 1)):
            return _T2
        return _T1 if t1 else _T2 if t2 else _T3 if t3 else None

    def least_troubled_tier(self, preferred: Tier) -> Tier:
        """Where to probe an outage from, so that a few poison jobs cannot pass for one."""
        waiting = (tier for tier in (preferred, *reversed(self._served)) if self.peek(tier))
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
                self._deferred.add(job_id)

    def forgive(self, job_id: int) -> None:
        self._troubles.pop(job_id, None)

    def _waiting(self, tier: Tier) -> int:
        queue = self._ready[tier]
        return len(queue) if queue and self.peek(tier) else 0

    def _queue(self, job: Job, rank: int) -> None:
        # By lineage, so that a rework comes before work that has not started.
        heapq.heappush(self._ready[job.next_tier], (rank, job.root, job.id))
