"""`seed` and `enqueue`."""

from pathlib import Path
from typing import Any

import click

from ..output import tell
from ..session import Session, example, writes


@click.command(
    epilog=example(
        'ralph seed vendors.csv --task "Write a note on {Vendor}" --sources pages/',
        "ralph seed jobs.json --update --dry-run",
    )
)
@click.argument("file", required=False, type=Path)
@click.option("--manifest", type=Path, metavar="FILE", help="The same as the FILE argument.")
@click.option("--dry-run", is_flag=True, help="Check and estimate the cost, and change nothing.")
@click.option("--update", is_flag=True, help="Replace the jobs that changed, and their dependents.")
@click.option("--task", metavar="TEXT", help="CSV: what to do for a row. {Column} is its cell.")
@click.option("--sources", type=Path, metavar="DIR", help="CSV: a row's pages are in DIR/<ref>/.")
@click.option("--kind", metavar="KIND", help="CSV: the kind of every job. [default: note]")
@click.option("--ref", metavar="COLUMN", help="CSV: what names a job. [default: ref, or the first]")
@click.option("--skip-missing", is_flag=True, help="CSV: leave out the rows that have no source.")
@writes
def seed(session: Session, file: Path | None, manifest: Path | None, **options: Any) -> None:
    """Add the jobs in a CSV, JSON or JSON Lines file: all, or none.

    Seeding the same file again adds nothing.
    """
    from ...application.dispatch import seeding

    source = file or manifest
    if source is None or (file and manifest):
        raise click.UsageError("name one manifest file")
    with session.announcing_creation():
        seeded = seeding.seed(session.ledger, source, **options)
    for warning in seeded.warnings:
        tell(f"warning: {warning}")
    session.show(seeded, "seed.seeded")


@click.command(epilog=example("ralph enqueue --kind dossier_section --payload-file acme.json"))
@click.option(
    "--kind", required=True, help="note, scout, dossier_section, dossier_assemble or yours."
)
@click.option("--payload", metavar="JSON", help="An object with a task, and usually evidence.")
@click.option("--payload-file", type=Path, metavar="FILE", help="The payload, from a file.")
@click.option("--ref", help="A name for the job.")
@click.option("--idempotency-key", metavar="KEY", help="Enqueuing it again then adds nothing.")
@click.option("--depends-on", multiple=True, metavar="JOB", help="An id or a ref. Repeatable.")
@writes
def enqueue(
    session: Session,
    kind: str,
    payload: str | None,
    payload_file: Path | None,
    ref: str | None,
    idempotency_key: str | None,
    depends_on: tuple[str, ...],
) -> None:
    """Add one job."""
    from ...application.dispatch import seeding
    from ...application.documents import json_object

    source = payload_file or payload
    if source is None or (payload_file and payload is not None):
        raise click.UsageError("give either --payload or --payload-file")
    document = json_object(source, "--payload")
    with session.announcing_creation():
        job_id = seeding.enqueue(
            *(session.ledger, kind, document),
            ref=ref,
            idempotency_key=idempotency_key,
            depends_on=depends_on,
        )
    session.show({"job_id": job_id}, "seed.enqueued")
