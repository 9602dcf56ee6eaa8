"""The quick reads: `status`, `jobs`, `show`, `events` and `metrics`."""

import click

from ...domain.dispatch.terms import Status
from ..output import write_json, write_lines
from ..session import Session, example, reads

_TERMINAL_PAGE = 50
_Count = click.IntRange(min=0)


@click.command(epilog=example("ralph status"))
@reads
def status(session: Session) -> None:
    """Show the jobs, the budget and the ledger's head."""
    from ...application.overview import status

    session.show(status(session.ledger), "status.overview")


@click.command(epilog=example("ralph jobs --status needs_human"))
@click.option(
    "--status",
    type=click.Choice([status.value for status in Status]),
    metavar="STATUS",
    help=f"One of {', '.join(Status)}. A parked job is needs_human.",
)
@click.option("--limit", type=_Count, metavar="N", help="[default: 50 in a terminal, else all]")
@click.option("--after", type=_Count, default=0, metavar="ID", help="Start after this job.")
@reads
def jobs(session: Session, status: str | None, limit: int | None, after: int) -> None:
    """List jobs.

    A terminal shows the newest generation of each; a pipe gets the superseded ones too.
    """
    from ...application.dispatch import inspection

    if limit is None and not session.wants_json:
        limit = _TERMINAL_PAGE
    superseded = session.wants_json or status is not None
    found = inspection.jobs(session.ledger, status, limit=limit, after=after, superseded=superseded)
    session.show(found, "jobs.listing", limit)


@click.command(epilog=example("ralph show acme-who", "ralph show 12"))
@click.argument("job")
@click.option("--draft", is_flag=True, help="Print a parked job's draft, for `review revise`.")
@reads
def show(session: Session, job: str, draft: bool) -> None:
    """Show one job, by id or ref, with its result and verdict."""
    from ...application.dispatch import inspection

    if draft:
        write_json(inspection.draft(session.ledger, job))
    else:
        session.show(inspection.show(session.ledger, job), "jobs.detail")


@click.command(epilog=example("ralph events --job-id 12", "ralph events --raw > events.jsonl"))
@click.option("--job-id", metavar="JOB", help="Only this job's events. An id or a ref.")
@click.option("--limit", type=int, metavar="N", help="At most 10000. [default: 100]")
@click.option("--raw", is_flag=True, help="Every event's exact bytes, one a line, oldest first.")
@reads
def events(session: Session, job_id: str | None, limit: int | None, raw: bool) -> None:
    """List events, the newest first."""
    from ...application.dispatch.inspection import job_events
    from ...application.ledger import inspection

    if raw and (job_id or limit is not None):
        raise click.UsageError("--raw prints every event, so it takes no --job-id or --limit")
    limit = 100 if limit is None else limit
    if raw:
        write_lines(inspection.raw_events(session.ledger))
    elif job_id:
        session.show(job_events(session.ledger, job_id, limit), "events.listing")
    else:
        session.show(inspection.events(session.ledger, limit), "events.listing")


@click.command(epilog=example("ralph metrics"))
@reads
def metrics(session: Session) -> None:
    """Show usable replies, latency and cost by tier."""
    from ...application.dispatch import inspection

    session.show(inspection.metrics(session.ledger), "metrics.tables")
