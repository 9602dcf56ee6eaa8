"""`review retry`, `review revise` and `review withdraw`."""

from pathlib import Path

import click

from ..session import Session, example, writes

_note_option = click.option("--note", metavar="TEXT", help="Why. It is recorded with your name.")


@click.group(epilog=example("ralph jobs --status needs_human", "ralph review retry acme-who"))
def review() -> None:
    """Retry, correct or withdraw a job. The gate still applies."""


@review.command(
    epilog=example(
        'ralph review retry acme-who --note "use the 2026 filing"',
        "ralph review retry --reason input_too_large",
    )
)
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@click.option("--all", "everything", is_flag=True, help="Every parked job.")
@click.option("--reason", help="Only the jobs that were parked for this reason.")
@_note_option
@writes
def retry(
    session: Session, jobs: tuple[str, ...], everything: bool, reason: str | None, note: str | None
) -> None:
    """Give parked jobs a fresh start.

    What waits behind them is released. The worker reads the note.
    """
    from ...application.dispatch import reviewing

    if (jobs and everything) or not (jobs or everything or reason):
        raise click.UsageError("name the jobs, or give --all or --reason")
    revived = reviewing.retry(session.ledger, jobs or None, reason=reason, note=note)
    session.show(revived, "review.revived")


@review.command(
    epilog=example(
        "ralph show acme-who --draft > draft.json    # then edit it",
        "ralph review revise acme-who --result draft.json",
    )
)
@click.argument("job")
@click.option("--result", type=Path, required=True, metavar="FILE", help="The result, as JSON.")
@_note_option
@writes
def revise(session: Session, job: str, result: Path, note: str | None) -> None:
    """Supply a corrected result, for the critic to review."""
    from ...application.dispatch import reviewing
    from ...application.documents import json_object

    revived = reviewing.revise(session.ledger, job, json_object(result, "--result"), note=note)
    session.show(revived, "review.revived")


@review.command(epilog=example('ralph review withdraw acme-who --note "the source was retracted"'))
@click.argument("job")
@_note_option
@writes
def withdraw(session: Session, job: str, note: str | None) -> None:
    """Drop queued or parked work, or retract a committed result."""
    from ...application.dispatch import reviewing

    session.show(reviewing.withdraw(session.ledger, job, note=note), "review.withdrawn")
