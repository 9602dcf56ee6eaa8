"""Compare a manifest with a campaign: what is new, what is there already, and what has changed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from .campaign import Campaign
from .job import Job
from .manifest import JobSpec

Stored = Callable[[int], bytes | None]
"""Gives the content of an event, or None if it was erased."""


@dataclass(frozen=True, slots=True)
class Placed:
    spec: JobSpec
    root: int
    """Its lineage. For a new job, the id that it gets unless an update comes between."""
    depends_on: tuple[int, ...]


@dataclass
class Plan:
    new: list[Placed] = field(default_factory=list)
    changed: list[Placed] = field(default_factory=list)
    kept: list[Placed] = field(default_factory=list)
    redacted: list[Placed] = field(default_factory=list)
    """Their text was erased on purpose, so they are left as they are."""
    roots: dict[str | None, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def plan(
    campaign: Campaign,
    specs: Sequence[JobSpec],
    stored: Stored,
    faulty_refs: Collection[str] = (),
    *,
    update: bool = False,
) -> Plan:
    """`faulty_refs` are in the manifest but failed their own checks, which is reported already."""
    planner = _Planner(campaign, stored, faulty_refs, update)
    for spec in _in_waves(specs, planner.plan.problems):
        planner.place(spec)
    return planner.plan


class _Planner:
    def __init__(
        self, campaign: Campaign, stored: Stored, faulty_refs: Collection[str], update: bool
    ) -> None:
        self.plan = Plan()
        self._campaign = campaign
        self._stored = stored
        self._faulty = set(faulty_refs)
        self._update = update
        self._by_key: dict[str | None, Placed] = {}

    def place(self, spec: JobSpec) -> None:
        campaign, roots = self._campaign, self._dependencies(spec)
        if roots is None:
            self._faulty.add(spec.ref or "")
            return
        if spec.key and (placed := self._by_key.get(spec.key)):
            self._match_twin(Placed(spec, placed.root, roots), placed)
        elif root := campaign.root_by_key.get(spec.key):
            placed = Placed(spec, root, roots)
            self._match_recorded(placed, campaign.newest(placed.root))
        else:
            placed = Placed(spec, campaign.next_job_id + len(self.plan.new), roots)
            self.plan.new.append(placed)
        self._by_key[spec.key] = placed
        self.plan.roots[spec.ref] = placed.root

    def _dependencies(self, spec: JobSpec) -> tuple[int, ...] | None:
        roots, complete = set(spec.after_lineages), True
        for ref in spec.depends_on:
            if root := self.plan.roots.get(ref) or self._campaign.root_by_ref.get(ref):
                roots.add(root)
                continue
            complete = False
            if ref not in self._faulty:
                self.plan.problems.append(
                    f"{spec.place}: depends_on names {ref[:200]!r}, "
                    "which is neither in this manifest nor in the ledger"
                )
        return tuple(sorted(roots)) if complete else None

    def _match_twin(self, placed: Placed, twin: Placed) -> None:
        if differing := _differences(placed, twin.spec.kind, twin.spec.payload, twin.depends_on):
            self.plan.problems.append(
                f"{placed.spec.place}: the key {placed.spec.key!r} also names {twin.spec.place}, "
                f"which has another {differing}; give each its own idempotency_key"
            )

    def _match_recorded(self, placed: Placed, job: Job) -> None:
        payload = self._stored(job.payload)
        if payload is None:
            self.plan.redacted.append(placed)
        elif not (differing := _differences(placed, job.kind, payload, job.depends_on)):
            self.plan.kept.append(placed)
        elif self._update:
            self.plan.changed.append(placed)
        elif placed.spec.row:
            self.plan.problems.append(
                f"{placed.spec.place}: its task, sources or kind changed since it was seeded as "
                f"job {job.id}; pass --update to replace that job"
            )
        else:
            self.plan.problems.append(
                f"{placed.spec.place}: the key {placed.spec.key!r} already names job {job.id}, "
                f"which has another {differing}; `seed --update` replaces that job, and a new ref "
                "or idempotency_key keeps both"
            )


def _differences(placed: Placed, kind: str, payload: bytes, depends_on: tuple[int, ...]) -> str:
    same = {
        "kind": placed.spec.kind == kind,
        "payload": placed.spec.payload == payload,
        "depends_on": placed.depends_on == depends_on,
    }
    return " and ".join(name for name, equal in same.items() if not equal)


def _in_waves(specs: Sequence[JobSpec], problems: list[str]) -> list[JobSpec]:
    """First the jobs with no dependency, then those that need only them, each in file order."""
    position: dict[str | None, int] = {}
    for index, spec in enumerate(specs):
        if position.setdefault(spec.ref, index) != index:
            problems.append(f"{spec.place}: the ref is used more than once")
    if not any(spec.depends_on for spec in specs):
        return [specs[index] for index in position.values()]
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
