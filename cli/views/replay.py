"""The timeline, what rests on a suspect, and the outcome of `report` and `rebuild`."""

from typing import TYPE_CHECKING

from rich.text import Text

from ...domain.wording import count_of
from ...projections.replay.loop_wording import loop_cost
from ...projections.replay.sentence import Tone
from ...projections.replay.timeline import Entry
from .loop_story import standing
from .narrative import hanging, sentence, stamp, verdict
from .parts import console, facts, heading, say, status_line, table, text
from .status import budget_facts

if TYPE_CHECKING:
    from ...application.forensics.rebuilding import Rebuilt
    from ...application.forensics.replaying import Replay
    from ...application.forensics.reporting import WrittenReport
    from ...application.forensics.tracing import Impact

_RESULTS_SHOWN = 100


def timeline(replay: Replay) -> None:
    digits = len(str(replay.verification.events)) + 1
    margin = Text(" " * (digits + 12))
    day = subject = ""
    expected = None
    for entry in replay.timeline:
        if expected is not None and entry.seq > expected:
            hanging(margin, text(_gap(expected, entry.seq - 1), "bold red"))
        expected = entry.seq + 1
        if entry.tone is Tone.ROUTINE:
            continue
        if entry.at[:10] != day:
            day = entry.at[:10]
            heading(f"{day} (UTC)")
        said = sentence(entry)
        if (about := _subject(entry)) and about != subject:
            said = Text.assemble(text(about, "bold cyan"), "  ", said)
        elif about:
            said = Text.assemble(("└ ", "dim"), said)
        subject = about
        hanging(stamp(entry, digits), said)
    if replay.as_of is not None:
        _standing(replay)
    verdict(replay.verification)


def impact(found: Impact) -> None:
    name = f"the {found.subject} {found.name[:12] if found.subject == 'prompt' else found.name}"
    total = len(found.affected)
    if total:
        rest = "rests" if total == 1 else "rest"
        if not all(each.certain for each in found.affected):
            rest = "may rest"
        say(text(f"{count_of(total, 'committed result')} {rest} on {name}.\n", "bold"))
        rows = (
            (each.job_id, each.ref, "yes" if each.reviewed else "not reviewed", each.how)
            for each in found.affected[:_RESULTS_SHOWN]
        )
        console.print(table((">Job", "Ref", "Reviewed", "How"), rows))
        if total > _RESULTS_SHOWN:
            say(text(f"{total - _RESULTS_SHOWN:,} more; --json lists them.", "dim"))
        say(text("\nTo retract one: ", "dim"), "ralph review withdraw JOB --note TEXT")
    else:
        part = "" if found.verification.verified else ", in the part of the ledger that verifies"
        say(text(f"No committed result rests on {name}{part}.", "bold"))
    verdict(found.verification)


def report(written: WrittenReport) -> None:
    say(f"Wrote {written.path}")
    for summary in written.summaries:
        say(text(summary, "dim"))
    if not written.audit_clean:
        say(text("The audit is not clean, and the report says so first.", "bold red"))


def rebuilt(done: Rebuilt) -> None:
    tables = ", ".join(f"{name} ({count_of(rows, 'row')})" for name, rows in done.rows.items())
    say(
        text("Rebuilt", "bold green"), f" from {count_of(done.events, 'verified event')}: {tables}."
    )
    if done.events_reindexed:
        say(f"Set the index columns of {count_of(done.events_reindexed, 'event')} right.")
    for repair in done.schema_repairs:
        say(f"Put right: {repair}.")


def _standing(replay: Replay) -> None:
    status = replay.status
    heading(f"As of event {replay.as_of}")
    out = status["in_flight"]["calls"]
    rows: list[tuple[str, object]] = [
        ("Jobs", status_line(status["status_counts"])),
        ("In flight", count_of(out, "call") if out else None),
        *budget_facts(status["campaign_budget"]),
    ]
    if loop := replay.loop:
        rows = rows if status["status_counts"] else []
        rows.append(
            ("Loop", Text.assemble(f"{loop['id']} is ", standing(loop), f"; {loop_cost(loop)}"))
        )
    console.print(facts(rows))


def _subject(entry: Entry) -> str:
    if entry.stream.startswith("loop/"):
        return entry.stream.replace("/", " ")
    return entry.ref or (f"job {entry.job_id}" if entry.job_id else "")


def _gap(first: int, last: int) -> str:
    if first == last:
        return f"Event {first} does not verify, and is left out."
    return f"Events {first} to {last} do not verify, and are left out."
