"""`export`."""

import click

from ..output import write_json_lines
from ..session import Session, example, reads


@click.command(epilog=example("ralph export > results.jsonl"))
@click.option(
    "--allow-dirty", is_flag=True, help="Go on after a failed audit, marking each record."
)
@reads
def export(session: Session, allow_dirty: bool) -> None:
    """Audit, then print the committed results as JSON Lines."""
    from ...application.exporting import results

    write_json_lines(results(session.ledger, allow_dirty=allow_dirty))


COMMANDS = (export,)
