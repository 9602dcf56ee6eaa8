"""`seed` and `enqueue`."""

from typing import TYPE_CHECKING

from ...domain.wording import count_of
from .parts import console, dollars, facts, say, text

if TYPE_CHECKING:
    from ...application.dispatch.seeding import Seeded


def seeded(result: Seeded) -> None:
    cost = result.estimate
    known = f"; {result.unchanged:,} already in the ledger" if result.unchanged else ""
    say(f"{'Would add' if cost else 'Added'} {count_of(result.added, 'job')}{known}.")
    if result.updated:
        resting = result.dependents_updated
        also = f", and {count_of(resting, 'dependent')}" if resting else ""
        verb = "Would replace" if cost else "Replaced"
        say(f"{verb} {count_of(result.updated, 'changed job')}{also}.")
    if result.rows_updated:
        verb = "Would update" if cost else "Updated"
        say(f"{verb} {count_of(result.rows_updated, 'row')} with no work to redo.")
    if result.skipped:
        rows_skipped = count_of(len(result.skipped), "row")
        say(f"Left out {rows_skipped} with no source: {', '.join(result.skipped)}")
    if not cost and (result.added or result.updated):
        say(text("`ralph run` does the work; `ralph budget --max-usd N` caps its cost.", "dim"))
    if cost and cost.best_calls:
        money = "unknown: a model, or its price, is not set in ralph.toml"
        if cost.best_usd and cost.worst_usd:
            money = f"{dollars(cost.best_usd)} at best, {dollars(cost.worst_usd)} at worst"
        rows = [
            ("Calls", f"{cost.best_calls:,} at best, {cost.worst_calls:,} at worst"),
            ("Dollars", money),
            ("Models", ", ".join(cost.models.values()) or None),
        ]
        console.print(facts(rows))


def enqueued(result: dict[str, int]) -> None:
    say(f"It is job {result['job_id']}.")
