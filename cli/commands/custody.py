"""`backup`, `restore` and `redact`."""

import sys

import click

from ...domain.errors import InputError
from ...domain.wording import harmless
from ..session import Session, checkpoint_option, example, reads, trust_options, writes


@click.command(epilog=example("ralph backup --out /backups/ralph.db --force"))
@click.option("--out", required=True, metavar="FILE", help="Where to write it.")
@click.option("--force", is_flag=True, help="Replace the file, once the new copy has passed.")
@reads
def backup(session: Session, out: str, force: bool) -> None:
    """Write one audited copy of the ledger, even beside a run."""
    from ...application.custody.backup import backup

    session.show(backup(session.ledger, out, force=force), "custody.backup")


@click.command(
    epilog=example(
        "ralph restore /backups/ralph.db",
        "ralph restore /backups/ralph.db --key ledger.vkey --checkpoint anchors/",
    )
)
@click.argument("file")
@click.option("--origin", metavar="NAME", help="The new origin. [default: one is made up]")
@checkpoint_option
@trust_options
@writes
def restore(session: Session, file: str, origin: str | None) -> None:
    """Go on from a backup, a copy or a lost key, under a new origin."""
    from ...application.custody.restoring import restore

    restored = restore(session.ledger, file, origin=origin)
    session.show(restored, "custody.restored")


@click.command(
    epilog=example(
        'ralph redact acme-who --reason "erasure request 41"',
        'ralph redact --loop e23bb0b9950e --reason "a test printed customer data"',
    )
)
@click.argument("job", required=False)
@click.option("--loop", metavar="ID", help="Erase a loop that has ended, and no job.")
@click.option("--reason", required=True, metavar="TEXT", help="Why. It is kept for good.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@writes
def redact(session: Session, job: str | None, loop: str | None, reason: str, yes: bool) -> None:
    """Erase the text of a job and all its generations, or of a loop, for good."""
    from ...application.custody.loop_redaction import redact_loop
    from ...application.custody.redaction import redact

    confirm = None if yes else _ask
    if job is not None and loop is None:
        redaction = redact(session.ledger, job, reason=reason, confirm=confirm)
        session.show(redaction, "custody.redaction")
    elif loop is not None and job is None:
        erased = redact_loop(session.ledger, loop, reason=reason, confirm=confirm)
        session.show(erased, "custody.loop_redaction")
    else:
        raise click.UsageError("name either a job, or a loop with --loop ID")


def _ask(what: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"this would erase the text of {what} for good; pass --yes to go ahead")
    click.confirm(harmless(f"Erase the text of {what} for good?"), abort=True, err=True)
