"""`audit`, `checkpoint`, `key` and `anchor`."""

import click

from ..exits import Exit
from ..output import tell, write_lines
from ..session import Session, checkpoint_option, example, reads, writes


@click.command(
    context_settings={"allow_extra_args": True},
    epilog=example(
        "ralph audit",
        "ralph audit --db backup.db --key ledger.vkey --checkpoint results.jsonl.dsse.json",
        "ralph audit --db backup.db --key ledger.vkey --checkpoint anchors/",
    ),
)
@checkpoint_option
@reads
def audit(session: Session) -> Exit:
    """Check every byte, signature, rule and derived row."""
    from ...application.auditing import audit

    if stray := click.get_current_context().args:
        raise click.UsageError(
            f"got {stray[0]!r}; name a ledger with --db, or check an export with `ralph verify`"
        )
    findings = audit(session.ledger)
    session.show(findings, "audit.findings")
    return Exit.DONE if findings.clean else Exit.CHECK_FAILED


@click.command(epilog=example("ralph checkpoint > tonight.checkpoint"))
@reads
def checkpoint(session: Session) -> None:
    """Print the signed note of the ledger's head."""
    from ...application.ledger import inspection

    write_lines([inspection.checkpoint(session.ledger).removesuffix("\n").encode()])


@click.group(epilog=example("ralph key show", "ralph key rotate"))
def key() -> None:
    """Show or change the ledger's signing key."""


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


@key.command("rotate", epilog=example("ralph key rotate"))
@writes
def rotate_key(session: Session) -> None:
    """Sign with a new key from now on. The old one endorses it."""
    from ...application.custody.rotation import rotate_key

    session.show(rotate_key(session.ledger), "custody.rotation")


@click.command(
    epilog=example(
        "ralph anchor --to /mnt/write-once/ralph",
        "ralph anchor --tsa https://tsa.example.org --tsa-roots tsa-root.pem",
    )
)
@click.option("--to", "folder", metavar="DIR", help="A write-once store, or a git checkout.")
@click.option("--tsa", metavar="URL", help="An RFC 3161 timestamp authority.")
@click.option("--tsa-roots", metavar="FILE", help="The authority's root certificates, as PEM.")
@click.option("--witness", metavar="URL", help="A C2SP tlog-witness.")
@click.option("--witness-key", metavar="VKEY", help="The witness's public key.")
@writes
def anchor(session: Session, **anchors: str | None) -> Exit:
    """Put the current checkpoint in other hands.

    With no option, the anchors are those in ralph.toml.
    """
    from ...application.anchoring.delivery import anchor

    report = anchor(session.ledger, **anchors)
    session.show(report, "custody.anchoring")
    failures = [delivery.error for delivery in report.anchors if delivery.error]
    for failure in failures:
        tell(f"error: {failure}")
    return Exit.HALTED if failures else Exit.DONE
