"""Decide what a manifest adds to a campaign: the order, the ids, and what is already there."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from .campaign import Campaign
from .manifest import JobSpec


@dataclass(frozen=True, slots=True)
class NewJob:
    id: int
    spec: JobSpec
    depends_on: tuple[int, ...]


@dataclass
class Plan:
    new: list[NewJob] = field(default_factory=list)
    ids: dict[str | None, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def plan(
    campaign: Campaign,
    specs: Sequence[JobSpec],
    payload_of: Callable[[int], bytes],
    faulty_refs: Collection[str] = (),
) -> Plan:
    """`faulty_refs` are in the manifest but failed their own checks, which is reported already."""
    planner = _Planner(campaign, payload_of, faulty_refs)
    for spec in _in_waves(specs, planner.plan.problems):
        planner.place(spec)
    return planner.plan


class _Planner:
    def __init__(
        self, campaign: Campaign, payload_of: Callable[[int], bytes], faulty_refs: Collection[str]
    ) -> None:
        self.plan = Plan()
        self._campaign = campaign
        self._payload_of = payload_of
        self._faulty = set(faulty_refs)
        self._roots: dict[str | None, int] = {}
        self._new_by_key: dict[str | None, NewJob] = {}

    def place(self, spec: JobSpec) -> None:
        roots = self._dependencies(spec)
        if roots is None:
            self._faulty.add(spec.ref or "")
        elif spec.key in self._campaign.root_by_key:
            job = self._campaign.newest(self._campaign.root_by_key[spec.key])
            self._match(
                spec, roots, job.id, job.kind, self._payload_of(job.payload), job.depends_on
            )
            self._roots[spec.ref] = job.root
        elif spec.key and (twin := self._new_by_key.get(spec.key)):
            self._match(spec, roots, twin.id, twin.spec.kind, twin.spec.payload, twin.depends_on)
            self._roots[spec.ref] = twin.id
        else:
            new = NewJob(self._campaign.next_job_id + len(self.plan.new), spec, roots)
            self.plan.new.append(new)
            self._new_by_key[spec.key] = new
            self._roots[spec.ref] = self.plan.ids[spec.ref] = new.id

    def _dependencies(self, spec: JobSpec) -> tuple[int, ...] | None:
        roots = set()
        for ref in spec.depends_on:
            if root := self._roots.get(ref) or self._campaign.root_by_ref.get(ref):
                roots.add(root)
                continue
            if ref not in self._faulty:
                self.plan.problems.append(
                    f"{spec.place}: depends_on names {ref[:200]!r}, "
                    "which is neither in this manifest nor in the ledger"
                )
            return None
        return tuple(sorted({*roots, *spec.after_lineages}))

    def _match(
        self,
        spec: JobSpec,
        roots: tuple[int, ...],
        job_id: int,
        kind: str,
        payload: bytes,
        depends_on: tuple[int, ...],
    ) -> None:
        """A key that is in use must mean the same job again."""
        self.plan.ids[spec.ref] = job_id
        same = {
            "kind": spec.kind == kind,
            "payload": spec.payload == payload,
            "depends_on": roots == depends_on,
        }
        if differing := [name for name, equal in same.items() if not equal]:
            self.plan.problems.append(
                f"{spec.place}: the key {spec.key!r} already names job {job_id}, which has another "
                f"{' and '.join(differing)}; give this job a new ref or idempotency_key"
            )


def _in_waves(specs: Sequence[JobSpec], problems: list[str]) -> list[JobSpec]:
    """First the jobs with no dependency, then those that need only them, each in file order."""
    position: dict[str | None, int] = {}
    for index, spec in enumerate(specs):
        if position.setdefault(spec.ref, index) != index:
            problems.append(f"{spec.place}: the ref is used more than once")
    upstream = {
        index: [position[ref] for ref in specs[index].depends_on if ref in position]
        for index in position.values()
    }
    sorter = TopologicalSorter(upstream)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = [specs[index] for index in error.args[1]]
        circle = " -> ".join(str(spec.ref) for spec in cycle[::-1][:12])
        problems.append(f"{cycle[0].place}: depends_on goes round in a circle: {circle}")
    ordered: list[JobSpec] = []
    while sorter.is_active():
        wave = sorted(sorter.get_ready())
        ordered += (specs[index] for index in wave)
        sorter.done(*wave)
    return ordered
