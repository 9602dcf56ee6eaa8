"""`import`."""

from typing import TYPE_CHECKING

from ...domain.wording import count_of
from .parts import console, facts, say, status_line
from .status import budget_facts

if TYPE_CHECKING:
    from ...application.dispatch.importing import Imported


def imported(result: Imported) -> None:
    say(f"Imported {count_of(result.jobs, 'job')} from a version {result.source_version} database.")
    checked = "whose hash chain holds" if result.source_head else "with no hash chain to check"
    rows = [
        ("Jobs", status_line(result.status_counts)),
        ("Old log", f"{count_of(result.source_events, 'event')}, {checked}"),
        ("Old head", result.source_head),
        *budget_facts(result.campaign_budget),
    ]
    console.print(facts(rows))
    if "needs_human" in result.status_counts:
        say("Finished jobs wait for you. To do them again: ralph review retry --reason imported")
