"""Add jobs to the queue: all of them, or none."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...adapters.manifest_file import read_entries
from ...domain.dispatch import manifest, routing, seeding
from ...domain.dispatch.events import JobEnqueued
from ...domain.dispatch.manifest import MAX_DEPENDENCIES, JobSpec
from ...domain.dispatch.naming import JobName
from ...domain.errors import InputError
from ..ledger.handle import Ledger, PathName
from ..ledger.history import collector_paused
from ..ledger.rehearsal import rehearsal
from ..ledger.transaction import Transaction
from .estimate import Estimate, estimate
from .rules import record_rules


@dataclass(frozen=True)
class Seeded:
    jobs: dict[str, int | None]
    """Each ref's id. In a dry run, None for a job that would be new."""
    added: int
    unchanged: int
    estimate: Estimate | None = None


def seed(
    ledger: Ledger, source: PathName | Iterable[Mapping[str, object]], *, dry_run: bool = False
) -> Seeded:
    """Seed from a manifest file, or from jobs shaped as in one. Seeding twice adds nothing."""
    prefix = f"{os.fspath(source)}: " if isinstance(source, str | os.PathLike) else ""
    with collector_paused():
        entries = read_entries(Path(source)) if isinstance(source, str | os.PathLike) else source
        with rehearsal(ledger) if dry_run else ledger.transaction(create=True) as transaction:
            record_rules(transaction, ledger.config)
            plan = _plan(transaction, entries)
            if plan.problems:
                raise InputError(*(prefix + problem for problem in plan.problems))
            _add(transaction, plan)
            new = [transaction.campaign.jobs[job.id] for job in plan.new]
            unborn = {job.id for job in new} if dry_run else set()
            return Seeded(
                jobs={str(ref): None if id_ in unborn else id_ for ref, id_ in plan.ids.items()},
                added=len(new),
                unchanged=len(plan.ids) - len(new),
                estimate=estimate(transaction, new, ledger.config) if dry_run else None,
            )


def enqueue(
    ledger: Ledger,
    kind: str,
    payload: Mapping[str, object],
    *,
    ref: str | None = None,
    idempotency_key: str | None = None,
    depends_on: Sequence[JobName] = (),
) -> int:
    """Add one job, and return its id."""
    entry = {"ref": ref, "kind": kind, "payload": payload, "idempotency_key": idempotency_key}
    if len(depends_on) > MAX_DEPENDENCIES:
        raise InputError(f"a job depends on at most {MAX_DEPENDENCIES:,} others")
    with ledger.transaction(create=True) as transaction:
        record_rules(transaction, ledger.config)
        campaign = transaction.campaign
        spec = manifest.read_entry(entry, "the job", campaign.kinds, needs_ref=False)
        if isinstance(spec, list):
            raise InputError(*spec)
        roots = tuple(campaign.named(name).root for name in depends_on)
        specs = [replace(spec, after_lineages=roots)]
        plan = seeding.plan(campaign, specs, lambda seq: transaction.content(seq).body)
        if plan.problems:
            raise InputError(*plan.problems)
        _add(transaction, plan)
        return plan.ids[ref]


def _plan(transaction: Transaction, entries: Iterable[object]) -> seeding.Plan:
    campaign = transaction.campaign
    specs: list[JobSpec] = []
    problems: list[str] = []
    faulty_refs = set()
    for index, entry in enumerate(entries):
        spec = manifest.read_entry(entry, f"jobs[{index}]", campaign.kinds)
        if isinstance(spec, JobSpec):
            specs.append(spec)
        else:
            problems += spec
            faulty_refs.add(str(entry.get("ref")) if isinstance(entry, dict) else "")
    plan = seeding.plan(campaign, specs, lambda seq: transaction.content(seq).body, faulty_refs)
    plan.problems[:0] = problems
    return plan


def _add(transaction: Transaction, plan: seeding.Plan) -> None:
    campaign = transaction.campaign
    for new in plan.new:
        spec = new.spec
        enqueued = JobEnqueued(
            job=new.id,
            kind=spec.kind,
            tier=campaign.kinds[spec.kind].tier,
            ref=spec.ref,
            key=spec.key,
            depends_on=new.depends_on or None,
        )
        transaction.append(enqueued.holding(spec.payload))
        job = campaign.jobs[new.id]
        if blocker := campaign.blocker(job):
            transaction.append(routing.parked_behind(job, blocker))
