"""Committed results, from one snapshot of a ledger that has just passed its audit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ...adapters.files import Drafts, replacing_beside
from ...domain.dispatch.campaign import Campaign
from ...domain.dispatch.naming import JobName
from ...domain.dispatch.terms import Status
from ...domain.errors import InputError, VerificationError
from ...domain.export.selection import Selection, read_since
from ...domain.jsontext import JsonObject
from ...domain.ledger.events import ExportSigned
from ..auditing import audited
from ..ledger.handle import Ledger, PathName
from . import totals
from .earlier import Earlier, list_digests
from .fileset import FileSet, is_deliverable
from .sorts import SORTS
from .source import Source
from .writing import Writing, records

Since = int | str | datetime | None


@dataclass(frozen=True)
class Exported:
    exported: int
    not_reviewed: int
    summary: str
    out: Path
    files: list[Path]
    """All that is to be sent."""
    sha256: str
    """Of the records' file."""
    signed_by: str | None
    events: int
    """The checkpoint's size. As `since`, it selects what commits after this export."""
    lost_events: int


def results(
    ledger: Ledger,
    *,
    jobs: Sequence[JobName] = (),
    since: Since = None,
    with_evidence: bool = False,
    allow_dirty: bool = False,
) -> Iterator[JsonObject]:
    """A record for each committed job, in order of id. Nothing is signed or appended."""
    with _opened(ledger, jobs, since, with_evidence, allow_dirty) as source:
        yield from records(source, ledger.warn)


def export(
    ledger: Ledger,
    *out: PathName,
    jobs: Sequence[JobName] = (),
    since: Since = None,
    with_evidence: bool = False,
    allow_dirty: bool = False,
    force: bool = False,
) -> Exported:
    """Write the records and their signed envelope, with the .csv or .html that `out` names.

    No file takes its place until the export is in the log. `allow_dirty` signs and appends nothing.
    """
    fileset = FileSet.of([Path(path) for path in out])
    fileset.require_writable(ledger.path)
    earlier, folder = Earlier.of(fileset), fileset.records.parent
    if not force:
        earlier.require_nothing_lost(fileset)
    with ledger.store.copying_to(folder), replacing_beside(fileset.records) as drafts:
        with _opened(ledger, jobs, since, with_evidence, allow_dirty) as source:
            done = _write(ledger, source, fileset, drafts, earlier, signed=not allow_dirty)
        drafts.finish()
        if done.signed_by:
            event = ExportSigned(
                file_sha256=done.sha256, checkpoint_size=done.events, results=done.exported
            )
            with ledger.writer() as writer:
                writer.adopt(source.history)
                with writer.transaction(ledger.actor) as transaction:
                    transaction.append(event)
                writer.publish()
    (fileset.unsigned_digests if done.signed_by else fileset.envelope).unlink(missing_ok=True)
    for path in earlier.edited:
        if path not in done.files:
            ledger.warn(f"{path} was edited, so it is left out of date, and no envelope covers it")
    return done


@contextmanager
def _opened(
    ledger: Ledger, jobs: Sequence[JobName], since: Since, with_evidence: bool, allow_dirty: bool
) -> Iterator[Source]:
    start = None if since is None else read_since(since)
    with audited(ledger) as (findings, history):
        if not (findings.clean or allow_dirty):
            raise VerificationError(
                f"export refused, because the audit is not clean: {findings.violations[0]}\n"
                "Run `ralph audit` to list every violation."
            )
        ids = sorted({_committed(history.state.campaign, name) for name in jobs})
        selection = Selection(jobs=tuple(ids) or None, since=start, with_evidence=with_evidence)
        yield Source(history, selection, findings.clean)


def _committed(campaign: Campaign, name: JobName) -> int:
    job = campaign.named(name)
    if job.status is not Status.COMMITTED:
        raise InputError(f"job {name} is {job.status}, so it has no result to export")
    return job.id


def _write(
    ledger: Ledger,
    source: Source,
    fileset: FileSet,
    drafts: Drafts,
    earlier: Earlier,
    signed: bool,
) -> Exported:
    key = source.history.key
    signer = ledger.keyring.signer(key) if signed and key else None
    writing = Writing(source, fileset, drafts, signed)
    # It takes its place first, so that after a kill both the old files and the new are known.
    listing = drafts.open(fileset.unsigned_digests.name)
    writing.write_records(ledger.warn)
    for path in dict.fromkeys([*fileset.deliverables, *filter(is_deliverable, earlier.intact)]):
        writing.write_deliverable(path)
    listing.write(list_digests([*earlier.intact.items(), *writing.digests.items()]))
    if signer:
        writing.write_envelope(signer)
    status_counts = {name: sort.status_counts(source) for name, sort in SORTS.items()}
    return Exported(
        exported=writing.written.total(),
        not_reviewed=writing.not_reviewed,
        summary=totals.in_words(writing.written, status_counts),
        out=fileset.named[0],
        files=[*writing.digests, *([fileset.envelope] if signer else [])],
        sha256=writing.digests[fileset.records],
        signed_by=str(signer.key) if signer else None,
        events=source.state.chain.tree.size,
        lost_events=source.state.custody.lost_events,
    )
