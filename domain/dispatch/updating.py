"""The events that carry out a plan: new jobs, and new generations of those that went stale."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from ..errors import InputError
from ..ledger.events import Decided
from . import routing
from .campaign import Campaign
from .events import JobEnqueued, JobRowSet, JobSuperseded, JobWithdrawn
from .job import Job
from .seeding import Placed, Plan, Stored
from .terms import Cause, Status


class Change:
    """Raises an `InputError` if the plan's dependencies and the ledger's would form a circle."""

    def __init__(self, campaign: Campaign, plan: Plan, stored: Stored) -> None:
        self._campaign, self._plan, self._stored = campaign, plan, stored
        self._placed = {placed.root: placed for placed in (*plan.new, *plan.changed)}
        changed = [campaign.newest(placed.root) for placed in plan.changed]
        self.stale = {job.root: job for job in (*changed, *campaign.downstream(*changed))}
        """The jobs that are replaced, by lineage."""
        order = self._upstream_first() if self.stale else self._placed
        self.ids = {root: id_ for id_, root in enumerate(order, campaign.next_job_id)}
        """The id of each job that is enqueued, by its root in the plan."""
        self._first_new_id = campaign.next_job_id

    def events(self) -> Iterator[Decided]:
        """Each must be applied before the next is asked for."""
        withdrawn = {root for root, job in self.stale.items() if job.status is Status.WITHDRAWN}
        for job in sorted(self.stale.values(), key=lambda job: -job.rank):
            yield JobSuperseded(job=job.id, cause=Cause.UPDATE, replacement=self.ids[job.root])
        for root, job_id in self.ids.items():
            yield self._enqueued(root)
            job = self._campaign.jobs[job_id]
            if root in withdrawn and root not in self._placed:
                # A person dropped this work, and a change elsewhere does not undo that.
                yield JobWithdrawn(job=job_id)
            elif blocker := self._campaign.blocker(job):
                yield routing.parked_behind(job, blocker)
        yield from self._rows()

    def job_of(self, root: int) -> Job:
        """Once the events are applied: the newest job of a lineage in the plan."""
        return self._campaign.newest(self._real(root))

    def _real(self, root: int) -> int:
        return self.ids[root] if root >= self._first_new_id else root

    def _enqueued(self, root: int) -> Decided:
        job_id, kinds = self.ids[root], self._campaign.kinds
        placed, old = self._placed.get(root), self.stale.get(root)
        if placed is None:
            assert old is not None
            tier = kinds[old.kind].tier
            return JobEnqueued(job=job_id, kind=old.kind, tier=tier, ref=old.ref, replaces=old.id)
        spec, roots = placed.spec, tuple(sorted(map(self._real, placed.depends_on)))
        return JobEnqueued(
            job=job_id,
            kind=spec.kind,
            tier=kinds[spec.kind].tier,
            ref=old.ref if old else spec.ref,
            key=None if old else spec.key,
            depends_on=roots if old else roots or None,
            replaces=old.id if old else None,
        ).holding(spec.payload)

    def _rows(self) -> Iterator[Decided]:
        for placed in (*self._placed.values(), *self._plan.kept):
            if placed.spec.row is not None:
                job = self.job_of(placed.root)
                if job.row is None or self._stored(job.row) != placed.spec.row:
                    yield JobRowSet(job=job.id).holding(placed.spec.row)

    def _upstream_first(self) -> list[int]:
        nodes: dict[int, Job | Placed] = {**self.stale, **self._placed}
        graph = {
            root: [up for up in nodes[root].depends_on if up in nodes] for root in sorted(nodes)
        }
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            circle = [nodes[root] for root in error.args[1][::-1][:12]]
            names = (
                n.spec.ref if isinstance(n, Placed) else n.ref or f"job {n.id}" for n in circle
            )
            raise InputError(
                "with the jobs in the ledger, depends_on goes round in a circle: "
                + " -> ".join(map(str, names))
            ) from None
