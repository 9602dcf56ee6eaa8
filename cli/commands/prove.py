"""`audit`, `checkpoint` and `key`."""

import click

from ..exits import Exit
from ..output import write_lines
from ..session import Session, example, reads


@click.command(epilog=example("ralph audit", "ralph audit --db copy.db --key ledger.vkey"))
@reads
def audit(session: Session) -> Exit:
    """Check every byte, signature, rule and derived row."""
    from ...application.auditing import audit

    findings = audit(session.ledger)
    session.show(findings, "audit.findings")
    return Exit.DONE if findings.clean else Exit.CHECK_FAILED


@click.command(epilog=example("ralph checkpoint > tonight.checkpoint"))
@reads
def checkpoint(session: Session) -> None:
    """Print the signed note of the ledger's head."""
    from ...application.ledger import inspection

    write_lines([inspection.checkpoint(session.ledger).removesuffix("\n").encode()])


@click.group(epilog=example("ralph key show"))
def key() -> None:
    """Show the ledger's signing key."""


@key.command("show", epilog=example("ralph key show --pem > ledger.pem"))
@click.option("--pem", is_flag=True, help="Print the public key itself, as PEM.")
@reads
def show_key(session: Session, pem: bool) -> None:
    """Show the public key, which an auditor needs."""
    from ...application.ledger import inspection

    public = inspection.public_key(session.ledger)
    if pem:
        write_lines([public.pem.rstrip().encode()])
    else:
        session.show(public, "audit.key")


COMMANDS = (audit, checkpoint, key)
