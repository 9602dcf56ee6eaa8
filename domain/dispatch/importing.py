"""Decide what the original dispatcher's jobs become. They keep their ids, and none commits."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from .. import jsontext, secrets
from ..ledger.events import Decided
from . import manifest, replies
from .budget import CAMPAIGN_DEFAULTS, Limits
from .calls import Reply
from .campaign import Campaign
from .events import BudgetSet, CampaignImported, JobEnqueued, JobParked, JobSuperseded
from .idempotency import DEFAULT_PREFIX
from .manifest import JobSpec
from .original import CRITIC_KIND, OldCampaign, OldJob
from .terms import Cause, Setback

_KINDS = ("scout", "dossier_section", "dossier_assemble")
_UNFINISHED = ("pending", "running", "awaiting_review")
_FINISHED = ("committed", "superseded", "needs_human", "done")


@dataclass(frozen=True, slots=True)
class Arrival:
    """One row of a worker. Each generation of a lineage has its own."""

    old: OldJob
    spec: JobSpec
    depends_on: tuple[int, ...]
    replaces: int | None
    result: bytes | None
    """The old result, with any credential masked."""

    @property
    def result_was_changed(self) -> bool:
        return self.old.result is not None and self.result != self.old.result.encode()


@dataclass
class Plan:
    arrivals: list[Arrival] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Why each lineage that is left out cannot come."""


def plan(old: OldCampaign) -> Plan:
    planner = _Planner(old)
    for job in old.jobs:
        if job.kind != CRITIC_KIND:
            planner.place(job)
    return planner.finish()


def opening_events(old: OldCampaign) -> list[Decided]:
    budget = old.budget
    limits = Limits(max_calls=budget.max_calls, max_input_chars=budget.max_input_chars)
    # The original does not say which caps a person set. One at its default is taken for unset.
    chosen = dict(limits.as_dict().items() - CAMPAIGN_DEFAULTS.as_dict().items())
    return [
        CampaignImported(
            source_version=old.version,
            source_events=old.log.events,
            source_head=old.log.head,
            calls=budget.calls_reserved,
            input_chars=budget.input_chars_reserved,
        ),
        BudgetSet(limits=limits, chosen=Limits(**chosen)),
    ]


def job_events(campaign: Campaign, arrivals: list[Arrival]) -> Iterator[Decided]:
    replaced = {arrival.replaces for arrival in arrivals}
    for arrival in arrivals:
        yield from _enqueued(campaign, arrival)
        if arrival.old.status in _FINISHED or arrival.old.id in replaced:
            yield JobParked(job=arrival.old.id, reason=Setback.IMPORTED).holding(arrival.result)


def _enqueued(campaign: Campaign, arrival: Arrival) -> Iterator[Decided]:
    job_id, spec = arrival.old.id, arrival.spec
    enqueued = JobEnqueued(
        job=job_id, kind=spec.kind, tier=campaign.kinds[spec.kind].tier, ref=spec.ref
    )
    if arrival.replaces is None:
        first = {"key": spec.key, "depends_on": arrival.depends_on or None}
        yield enqueued.but(**first).holding(spec.payload)
    else:
        # Not a rework: that would need a verdict given under this ledger's rules.
        superseded = JobSuperseded(job=arrival.replaces, cause=Cause.RETRY, replacement=job_id)
        yield superseded.holding(_brief(spec))
        yield enqueued.but(replaces=arrival.replaces)


def _brief(spec: JobSpec) -> bytes | None:
    """The original put the critic's objections into the replacement's payload."""
    brief = jsontext.parse(spec.payload).get("retry_brief")
    issues = brief.get("critical_issues") if isinstance(brief, dict) else None
    return jsontext.canonical({"critical_issues": issues}) if issues else None


class _Planner:
    def __init__(self, old: OldCampaign) -> None:
        self._plan = Plan()
        self._rows = {job.id: job for job in old.jobs}
        self._upstream: dict[int, list[int]] = {}
        for edge in old.dependencies:
            self._upstream.setdefault(edge.job_id, []).append(edge.depends_on_id)
        self._newest: dict[int, Arrival] = {}
        self._keys: set[str | None] = set()
        self._refused_roots: set[int] = set()

    def place(self, job: OldJob) -> None:
        if job.root in self._refused_roots:
            return
        former = self._newest.get(job.root)
        spec = _read_spec(job, former.spec.key if former else job.idempotency_key)
        roots = {self._root_of(upstream) for upstream in self._upstream.get(job.id, ())}
        faults = spec if isinstance(spec, list) else list(self._faults(job, spec, former, roots))
        if faults or isinstance(spec, list):
            self._plan.refused += faults
            self._refused_roots.add(job.root)
            return
        result = None if job.result is None else replies.screen(Reply(job.result))[0]
        arrival = Arrival(
            job, spec, tuple(sorted(roots)), former.old.id if former else None, result
        )
        self._plan.arrivals.append(arrival)
        self._newest[job.root] = arrival
        self._keys.add(spec.key)

    def finish(self) -> Plan:
        """Leave out whole lineages, and all that depends on one."""
        arrivals, self._plan.arrivals = self._plan.arrivals, []
        for arrival in arrivals:
            if arrival.old.root in self._refused_roots:
                continue
            if lost := self._refused_roots.intersection(arrival.depends_on):
                self._plan.refused.append(
                    f"{arrival.spec.place}: it depends on job {min(lost)}, which is refused"
                )
                self._refused_roots.add(arrival.old.root)
            else:
                self._plan.arrivals.append(arrival)
        return self._plan

    def _root_of(self, job_id: int) -> int:
        return self._rows[job_id].root if job_id in self._rows else job_id

    def _faults(
        self, job: OldJob, spec: JobSpec, former: Arrival | None, roots: set[int]
    ) -> Iterator[str]:
        if job.id < 1 or job.status not in (*_UNFINISHED, *_FINISHED):
            yield f"{spec.place}: its id or status is not one that the original writes"
        if job.root != job.id and (former is None or former.old.kind != job.kind or roots):
            yield f"{spec.place}: it is no rework of job {job.root}, which its root_id names"
        if spec.key and not former and spec.key in self._keys:
            yield f"{spec.place}: an earlier job has the same idempotency_key"
        if len(roots) > manifest.MAX_DEPENDENCIES:
            yield f"{spec.place}: it depends on more than {manifest.MAX_DEPENDENCIES:,} jobs"
        for root in sorted(roots):
            if root not in self._newest and root not in self._refused_roots:
                yield f"{spec.place}: it depends on job {root}, which is no earlier worker"


def _read_spec(job: OldJob, key: str | None) -> JobSpec | list[str]:
    """The checks of a manifest's job. The original keeps a ref only inside a default key."""
    position = f"job {job.id}"
    try:
        payload = jsontext.parse(job.payload)
    except jsontext.JsonError as error:
        return [secrets.mask(f"{position}: payload is not valid JSON: {error}")]
    entry = {"kind": job.kind, "payload": payload, "idempotency_key": key}
    spec = manifest.read_entry(entry, position, _KINDS, needs_ref=False)
    if isinstance(spec, JobSpec) and key and key.startswith(DEFAULT_PREFIX):
        return replace(spec, ref=key.removeprefix(DEFAULT_PREFIX) or None)
    return spec
