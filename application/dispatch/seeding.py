"""Add jobs to the queue: all of them, or none."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ...adapters import manifest_file
from ...domain import secrets
from ...domain.dispatch import manifest, seeding
from ...domain.dispatch.events import JobRowSet
from ...domain.dispatch.left_behind import deleted_rows, results_left_standing
from ...domain.dispatch.manifest import MAX_DEPENDENCIES, Batch
from ...domain.dispatch.naming import JobName
from ...domain.dispatch.terms import Status
from ...domain.dispatch.updating import Change
from ...domain.errors import InputError
from ...domain.ledger.content import Redacted
from ..config import Config
from ..ledger.handle import Ledger, PathName
from ..ledger.history import collector_paused
from ..ledger.rehearsal import rehearsal
from ..ledger.transaction import Transaction
from .estimate import Estimate, estimate
from .fit import check_fit
from .rules import adopt_rules
from .sheet_jobs import SheetOptions, read_jobs

Source = PathName | Iterable[Mapping[str, object]]


@dataclass(frozen=True)
class Seeded:
    jobs: dict[str, int | None]
    """Each ref's id. In a dry run, None for a job that would be new or replaced."""
    added: int
    unchanged: int
    updated: int = 0
    """Jobs replaced because their own kind, payload or dependencies changed."""
    dependents_updated: int = 0
    """Jobs replaced because they rest on those, whether or not the manifest names them."""
    rows_updated: int = 0
    """Jobs that keep their result, and whose spreadsheet row changed."""
    skipped: list[str] = field(default_factory=list)
    """The refs of the rows with no source."""
    redacted: list[str] = field(default_factory=list)
    """The refs of the jobs whose text was erased, and stays so."""
    warnings: list[str] = field(default_factory=list)
    estimate: Estimate | None = None


def seed(
    ledger: Ledger,
    source: Source,
    *,
    dry_run: bool = False,
    update: bool = False,
    task: str | None = None,
    sources: PathName | None = None,
    kind: str | None = None,
    ref: str | None = None,
    skip_missing: bool = False,
) -> Seeded:
    """Seed from a JSON, JSON Lines or CSV file, or from jobs shaped as in a manifest.

    Seeding twice adds nothing. With `update`, a job that has changed is replaced, and so is all
    that depends on it. The arguments from `task` on say how a spreadsheet's rows become jobs.
    """
    options = SheetOptions(
        task, None if sources is None else Path(sources), kind, ref, skip_missing
    )
    prefix = f"{os.fspath(source)}: " if isinstance(source, str | os.PathLike) else ""
    with (
        collector_paused(),
        rehearsal(ledger) if dry_run else ledger.transaction(create=True) as transaction,
    ):
        adopt_rules(transaction, ledger)
        batch = _read(source, options, transaction.campaign.kinds)
        plan = _plan(transaction, batch, ledger.config, update=update)
        if batch.problems:
            raise InputError(*(secrets.mask(prefix + problem) for problem in batch.problems))
        if update:
            batch.warnings += deleted_rows(
                transaction.campaign, batch, partial(_stored, transaction)
            )
        change = _carry_out(transaction, plan)
        seeded = _summary(transaction, batch, plan, change)
        return _rehearsed(transaction, seeded, change, ledger.config) if dry_run else seeded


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
        adopt_rules(transaction, ledger)
        campaign = transaction.campaign
        spec = manifest.read_entry(entry, "the job", campaign.kinds, needs_ref=False)
        if isinstance(spec, list):
            raise InputError(*spec)
        roots = tuple(campaign.named(name).root for name in depends_on)
        batch = Batch([replace(spec, after_lineages=roots)])
        plan = _plan(transaction, batch, ledger.config, update=False)
        if batch.problems or plan.redacted:
            raise InputError(*batch.problems or batch.warnings)
        return _carry_out(transaction, plan).job_of(plan.roots[ref]).id


def _read(source: Source, options: SheetOptions, kinds: Collection[str]) -> Batch:
    entries: Iterable[tuple[str, object]]
    if not isinstance(source, str | os.PathLike):
        entries = ((f"jobs[{index}]", entry) for index, entry in enumerate(source))
    elif manifest_file.is_sheet(Path(source), has_task=options.task is not None):
        return read_jobs(Path(source), options, kinds)
    else:
        entries = manifest_file.read_entries(Path(source))
    if options != SheetOptions():
        raise InputError(
            "--task, --sources, --kind, --ref and --skip-missing are for a CSV file; in a manifest "
            "each job has its own ref, kind and payload"
        )
    return manifest.read_batch(entries, kinds)


def _plan(transaction: Transaction, batch: Batch, config: Config, *, update: bool) -> seeding.Plan:
    """What is wrong, or worth a warning, is added to `batch`."""
    stored = partial(_stored, transaction)
    plan = seeding.plan(transaction.campaign, batch.specs, stored, batch.faulty_refs, update=update)
    to_run = [placed.spec for placed in (*plan.new, *plan.changed)]
    too_large, unchecked = check_fit(transaction, to_run, config)
    batch.problems += [*plan.problems, *too_large]
    batch.warnings += unchecked
    batch.warnings += (
        f"{placed.spec.place} was redacted, so its text is not stored again; remove it from the "
        "input, or give it a new ref and key to have the work done afresh"
        for placed in plan.redacted
    )
    return plan


def _stored(transaction: Transaction, seq: int) -> bytes | None:
    try:
        return transaction.content(seq).body
    except Redacted:
        return None


def _carry_out(transaction: Transaction, plan: seeding.Plan) -> Change:
    change = Change(transaction.campaign, plan, partial(_stored, transaction))
    for event in change.events():
        transaction.append(event)
    return change


def _summary(transaction: Transaction, batch: Batch, plan: seeding.Plan, change: Change) -> Seeded:
    untouched = {change.job_of(p.root).id for p in plan.kept if p.root not in change.stale}
    rows = (event.job for event in transaction.events if isinstance(event, JobRowSet))
    affected = {*change.stale, *(placed.root for placed in plan.redacted)}
    return Seeded(
        jobs={str(ref): change.job_of(root).id for ref, root in plan.roots.items()},
        added=len(plan.new),
        unchanged=sum(root not in affected for root in plan.roots.values()) - len(plan.new),
        updated=len(plan.changed),
        dependents_updated=len(change.stale) - len(plan.changed),
        rows_updated=len(untouched.intersection(rows)),
        skipped=batch.skipped,
        redacted=[str(placed.spec.ref) for placed in plan.redacted],
        warnings=batch.warnings + results_left_standing(transaction.campaign, batch.skipped),
    )


def _rehearsed(transaction: Transaction, seeded: Seeded, change: Change, config: Config) -> Seeded:
    unborn = {id_: transaction.campaign.jobs[id_] for id_ in change.ids.values()}
    to_run = [job for job in unborn.values() if job.status is not Status.WITHDRAWN]
    return replace(
        seeded,
        jobs={ref: None if id_ in unborn else id_ for ref, id_ in seeded.jobs.items()},
        estimate=estimate(transaction, to_run, config),
    )
