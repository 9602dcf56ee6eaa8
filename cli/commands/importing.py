"""`import`."""

from pathlib import Path

import click

from ..output import tell
from ..session import Session, example, writes


@click.command("import", epilog=example("ralph --db ralph.db import dispatch.db"))
@click.argument("file", type=Path)
@click.option("--skip-refused", is_flag=True, help="Leave out jobs that today's checks refuse.")
@writes
def import_(session: Session, file: Path, skip_refused: bool) -> None:
    """Start a new ledger from the original dispatcher's database.

    FILE is only read. Unfinished jobs are pending. Finished ones keep their old result and wait
    for a person, because nothing commits without today's checks.
    """
    from ...application.dispatch.importing import import_original

    with session.announcing_creation():
        imported = import_original(session.ledger, file, skip_refused=skip_refused)
    for problem in imported.skipped:
        tell(f"warning: left out {problem}")
    for job_id in imported.masked_results:
        tell(f"warning: job {job_id}: a credential or excess text was removed from its old result")
    session.show(imported, "importing.imported")
