"""The state of Dispatch: jobs, runs, open calls and budgets. Only `transitions` changes it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from . import naming
from .budget import CAMPAIGN_DEFAULTS, Account, Cap, Limits, Spend
from .events import BudgetSet, CriticDefined, Inputs, JobSuperseded, KindDefined
from .idempotency import RootsByKey
from .job import COMMITTED, DEAD_ENDS, IDLE, Job
from .policy import Policy
from .terms import Status, Tier


class OpenCall(Struct, gc=False):
    job: int
    run: str
    tier: Tier
    spend: Spend


class Cohort(NamedTuple):
    status: Status
    tier: Tier
    kind: str
    reworked: bool


class Obstacle(NamedTuple):
    cap: Cap
    account: Account
    needed: Spend


class Campaign:
    def __init__(self) -> None:
        self.policy = Policy()
        self.policy_recorded = False
        self.kinds: dict[str, KindDefined] = {}
        self.critic: CriticDefined | None = None
        self.budget: BudgetSet | None = None
        self.account = Account(CAMPAIGN_DEFAULTS)
        self.orphaned = Account(Limits())
        self.stop_requested = False
        self.runs: dict[str, Account] = {}
        """The runs that have started and not ended."""
        self.calls: dict[int, OpenCall] = {}
        self.jobs: dict[int, Job] = {}
        self.next_job_id = 1
        self.handovers: dict[int, JobSuperseded] = {}
        """By the id of a replacement that the same write goes on to enqueue."""
        self.root_by_ref: dict[str, int] = {}
        self.root_by_key = RootsByKey()
        self.changed: set[int] = set()
        """The jobs that changed since a writer last cleared this."""
        self.on_ready: Callable[[Job], None] | None = None
        self._census: dict[tuple[Status, Tier, str, bool], int] = defaultdict(int)
        self._newest: dict[int, int] = {}
        self._dependents: dict[int, list[int]] = {}

    # Questions

    def newest(self, root: int) -> Job:
        """The current generation of a lineage."""
        return self.jobs[self._newest.get(root, root)]

    def dependencies(self, job: Job) -> Iterator[Job]:
        return map(self.newest, job.depends_on)

    def dependents(self, job: Job) -> Iterator[Job]:
        return map(self.newest, self._dependents.get(job.root, ()))

    def downstream(self, *jobs: Job) -> Iterator[Job]:
        """The current generation of all that depends on these jobs, directly or not."""
        seen = set()
        frontier = [*jobs]
        while frontier:
            for dependent in self.dependents(frontier.pop()):
                if dependent.id not in seen:
                    seen.add(dependent.id)
                    frontier.append(dependent)
                    yield dependent

    def blocker(self, job: Job) -> Job | None:
        """A dependency that cannot commit without a person."""
        upstream = self.dependencies(job) if job.unmet else ()
        return next((up for up in upstream if up.status in DEAD_ENDS), None)

    def is_gated(self, job: Job) -> bool:
        return job.revised or self.kinds[job.kind].gated

    def results_read_by(self, job: Job) -> tuple[int, ...] | None:
        if job.depends_on and self.kinds[job.kind].reads_dependencies:
            return tuple(sorted(upstream.id for upstream in self.dependencies(job)))
        return None

    def inputs(self, job: Job) -> tuple[int, int, tuple[int, ...] | None, int | None, int | None]:
        """What the job's next request is made from, in the order of the fields of `Inputs`."""
        if job.in_review:
            assert self.critic is not None
            return self.critic.seq, job.payload, job.rests_on, job.review_brief, job.result
        return self.kinds[job.kind].seq, job.payload, self.results_read_by(job), job.brief, None

    def next_inputs(self, job: Job) -> Inputs:
        prompt, payload, dependencies, brief, result = self.inputs(job)
        return Inputs(
            prompt=prompt, payload=payload, dependencies=dependencies, brief=brief, result=result
        )

    def obstacle(self, run: str, spend: Spend) -> Obstacle | None:
        """The cap, of the campaign or of the run, that `spend` would pass."""
        for account in (self.account, self.runs[run]):
            if cap := account.obstacle(spend):
                return Obstacle(cap, account, spend)
        return None

    def caps_dollars(self, run: str) -> bool:
        accounts = (self.account, self.runs[run])
        return any(account.limits.max_nanousd is not None for account in accounts)

    def census(self) -> dict[Cohort, int]:
        return {Cohort(*cohort): count for cohort, count in sorted(self._census.items()) if count}

    def status_counts(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for cohort, count in self.census().items():
            counts[cohort.status.value] += count
        return dict(counts)

    def named(self, name: naming.JobName) -> Job:
        def id_of_ref(ref: str) -> int | None:
            root = self.root_by_ref.get(ref)
            return root and self.newest(root).id

        return self.jobs[naming.resolve(name, self.jobs.__contains__, id_of_ref)]

    # Bookkeeping, for `transitions`

    def add(self, job: Job) -> None:
        self.jobs[job.id] = job
        self.next_job_id = job.id + 1
        if job.id == job.root:
            self._link(job.root, job.depends_on)
        else:
            self._relink(self.newest(job.root), job)
            self._newest[job.root] = job.id
        self._census[job.status, job.tier, job.kind, job.reworks > 0] += 1
        self._touch(job)

    def move(self, job: Job, status: Status, tier: Tier | None = None) -> None:
        """Put a job at rest in `status`. A call that is still out no longer speaks for it."""
        crossing = (status is COMMITTED) - (job.status is COMMITTED)
        self.restate(job, status, tier)
        job.step, job.run, job.call = IDLE, None, None
        self._touch(job)
        if crossing and job.root in self._dependents:
            for dependent in self.dependents(job):
                dependent.unmet -= crossing
                if self.on_ready and dependent.is_ready:
                    self.on_ready(dependent)

    def restate(self, job: Job, status: Status, tier: Tier | None = None) -> None:
        reworked = job.reworks > 0
        self._census[job.status, job.tier, job.kind, reworked] -= 1
        job.status, job.tier = status, tier or job.tier
        self._census[status, job.tier, job.kind, reworked] += 1
        self.changed.add(job.id)

    def _link(self, dependent: int, upstream: Iterable[int]) -> None:
        for root in upstream:
            self._dependents.setdefault(root, []).append(dependent)

    def _relink(self, old: Job, new: Job) -> None:
        if old.depends_on != new.depends_on:
            for root in set(old.depends_on).difference(new.depends_on):
                self._dependents[root].remove(new.root)
            self._link(new.root, set(new.depends_on).difference(old.depends_on))

    def _touch(self, job: Job) -> None:
        self.changed.add(job.id)
        if self.on_ready and job.is_ready:
            self.on_ready(job)
