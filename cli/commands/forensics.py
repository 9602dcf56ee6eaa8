"""`replay`, `report` and `rebuild`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..exits import Exit
from ..json_stream import write_json_with_list
from ..output import tell
from ..session import Session, example, reads

if TYPE_CHECKING:
    from ...application.forensics.examination import Verification


@click.command(
    epilog=example(
        "ralph replay --from 2026-01-31T09:00Z --at 120",
        "ralph replay --job acme-dossier",
        "ralph replay --loop",
        "ralph replay --source annual-report",
    )
)
@click.option("--from", "since", metavar="WHEN", help="Start at this event's number, or UTC time.")
@click.option("--at", metavar="WHEN", help="Stop there, and show things as they then stood.")
@click.option("--job", metavar="JOB", help="Tell why this job, by id or ref, ended as it did.")
@click.option(
    "--loop",
    is_flag=False,
    flag_value="newest",
    metavar="[ID]",
    help="Tell what a loop's agents changed, and what the checks said. [default: the newest]",
)
@click.option("--verbatim", is_flag=True, help="With --job or --loop: print every text whole.")
@click.option("--quick", is_flag=True, help="With --job: skip the proof that nothing is hidden.")
@click.option("--source", metavar="ID", help="List the results that rest on this source id or URL.")
@click.option("--model", metavar="NAME", help="List the results that rest on this model.")
@click.option("--prompt", metavar="HASH", help="The same for a prompt, by its SHA-256 or a prefix.")
@reads
def replay(
    session: Session,
    since: str | None,
    at: str | None,
    job: str | None,
    loop: str | None,
    verbatim: bool,
    quick: bool,
    **suspects: str | None,
) -> Exit:
    """Tell what happened, why, and what rests on it."""
    suspects = {name: value for name, value in suspects.items() if value is not None}
    stories = (job is not None) + (loop is not None)
    if len(suspects) + stories > 1:
        raise click.UsageError("give only one of --job, --loop, --source, --model and --prompt")
    if (verbatim and not stories) or (quick and job is None):
        raise click.UsageError("--verbatim goes with --job or --loop, and --quick with --job")
    if (suspects and at is not None) or (since is not None and (suspects or stories)):
        raise click.UsageError(
            "--from goes with the timeline alone, and --at with that, --job or --loop"
        )
    if loop is not None:
        return _conclude(_loop_story(session, loop, at, verbatim))
    if job is not None:
        return _conclude(_story(session, job, at, verbatim, quick))
    return _conclude(_impact(session, suspects) if suspects else _timeline(session, since, at))


def _timeline(session: Session, since: str | None, at: str | None) -> Verification:
    from ...application.forensics.replaying import replay

    with replay(session.ledger, at=at, since=since) as told:
        facts = {**told.status, "loop": told.loop, "as_of": told.as_of, **vars(told.verification)}
        _show_long(session, told, "replay.timeline", facts, "timeline", told.timeline)
    return told.verification


def _story(session: Session, job: str, at: str | None, verbatim: bool, quick: bool) -> Verification:
    from ...application.forensics.stories import replay_job

    told = replay_job(session.ledger, job, at=at, quick=quick)
    document = vars(told.story) | vars(told.verification) if session.wants_json else told
    session.show(document, "story.tell", verbatim)
    return told.verification


def _loop_story(session: Session, loop: str, at: str | None, verbatim: bool) -> Verification:
    from ...application.forensics.loop_stories import replay_loop

    told = replay_loop(session.ledger, loop, at=at, verbatim=verbatim)
    document = {**told.story, **vars(told.verification)} if session.wants_json else told
    session.show(document, "loop_story.tell", verbatim)
    return told.verification


def _impact(session: Session, suspects: dict[str, str | None]) -> Verification:
    from ...application.forensics.tracing import trace

    impact = trace(session.ledger, **suspects)
    facts = {"subject": impact.subject, "name": impact.name, "known": impact.known}
    facts |= vars(impact.verification)
    _show_long(session, impact, "replay.impact", facts, "affected", impact.affected)
    if not impact.known:
        others = f"; it knows {', '.join(impact.alternatives)}" if impact.alternatives else ""
        tell(f"warning: the ledger has no {impact.subject} {impact.name!r}{others}")
    return impact.verification


def _show_long(
    session: Session,
    answer: object,
    view: str,
    facts: Mapping[str, object],
    name: str,
    items: Iterable[object],
) -> None:
    if session.wants_json:
        write_json_with_list(facts, name, items)
    else:
        session.show(answer, view)


def _conclude(verification: Verification) -> Exit:
    if verification.verified:
        return Exit.DONE
    tell(f"error: the ledger does not verify: {verification.violations[0]}")
    tell("Run `ralph audit` to list every violation.")
    return Exit.CHECK_FAILED


@click.command(epilog=example("ralph report --out report.html"))
@click.option("--out", required=True, type=Path, metavar="FILE.html", help="Where to write it.")
@click.option("--force", is_flag=True, help="Replace a file that is not an earlier report.")
@reads
def report(session: Session, out: Path, force: bool) -> Exit:
    """Audit, then write one self-contained page for a person to read."""
    from ...application.forensics.reporting import write_report

    written = write_report(session.ledger, out, force=force)
    session.show(written, "replay.report")
    return Exit.DONE if written.audit_clean else Exit.CHECK_FAILED


@click.command(epilog=example("ralph rebuild && ralph audit"))
@reads
def rebuild(session: Session) -> None:
    """Verify the log, then make every derived table again from it."""
    from ...application.forensics.rebuilding import rebuild

    session.show(rebuild(session.ledger), "replay.rebuilt")
