"""`export` and `verify`."""

from pathlib import Path
from typing import Any

import click

from ..exits import Exit
from ..output import write_json_lines
from ..session import Session, example, trust_options, with_session, writes


@click.command(
    epilog=example(
        "ralph export --out results.jsonl",
        "ralph export --out notes.csv --out notes.html",
        "ralph export --job acme | jq .result",
    )
)
@click.option(
    "--out",
    multiple=True,
    type=Path,
    metavar="FILE",
    help="A .jsonl, or a .csv or .html that comes with one. Repeatable, with one name.",
)
@click.option("--job", "jobs", multiple=True, metavar="JOB", help="Only this job. Repeatable.")
@click.option("--since", metavar="SEQ_OR_TIME", help="Only what committed then (UTC) or later.")
@click.option(
    "--with-evidence",
    is_flag=True,
    help="Put each job's payload, and each loop's charter, in its proof.",
)
@click.option(
    "--allow-dirty", is_flag=True, help="Go on after a failed audit, marking each record. Unsigned."
)
@click.option("--force", is_flag=True, help="Replace files that were edited, or are no export's.")
@trust_options
@writes
def export(session: Session, out: tuple[Path, ...], force: bool, **selection: Any) -> None:
    """Audit, then write the committed results and completed loops with their proofs.

    With --out they are signed, and the export is recorded. Without it they are printed.
    """
    from ...application.exporting import exporter

    if out:
        done = exporter.export(session.ledger, *out, force=force, **selection)
        session.show(done, "export.written")
    else:
        write_json_lines(exporter.results(session.ledger, **selection))


@click.command(
    epilog=example(
        "ralph verify results.jsonl --key ledger.vkey",
        "ralph audit --db backup.db --key ledger.vkey --checkpoint results.jsonl.dsse.json",
    )
)
@click.argument("file", type=Path)
@trust_options
@with_session
def verify(session: Session, file: Path) -> Exit:
    """Check an export against a public key, with no ledger.

    FILE is any file of the export. To tie it to a ledger or a backup, audit that with the export's
    envelope as --checkpoint.
    """
    from ...application.exporting.verifying import verify

    context = click.get_current_context()
    given = context.params
    if given["db"] or context.find_root().params["db"]:
        # To ignore it would let "Verified" pass for a word about that ledger.
        raise click.UsageError(
            "verify reads no ledger; to hold one to this export, run "
            "`ralph audit --db LEDGER --checkpoint NAME.jsonl.dsse.json`"
        )
    found = verify(file, keys=given["keys"], trust=given["trust"])
    session.show(found, "export.verification")
    return Exit.DONE if found.verified else Exit.CHECK_FAILED
