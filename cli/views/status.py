"""`status` and `budget`."""

from typing import TYPE_CHECKING, Any

from ...domain.wording import count_of
from . import loop
from .parts import console, dollars, facts, say, status_line, text

if TYPE_CHECKING:
    from ...application.overview import Overview
    from ...projections.status import CampaignBudget


def overview(status: Overview) -> None:
    shown: Any = status["loop"]
    if status["event_log"]["count"]:
        _ledger(status)
    if shown:
        console.print()
        (loop.status if shown["source"] == "ledger" else loop.skill_state)(shown)


def _ledger(status: Overview) -> None:
    log, orphaned = status["event_log"], status["orphaned_reservations"]
    dispatcher = {
        "idle": text("idle"),
        "running": text(f"running, {status['in_flight']['calls']} in flight", "cyan"),
        "crashed": text("the last run died; the next one recovers its jobs", "yellow"),
    }[status["dispatcher"]]
    if status["stop_requested"]:
        dispatcher.append("; stop requested, until `ralph resume`", "yellow")
    lost = f"{count_of(orphaned['calls'], 'reservation')} with no outcome, counted as used"
    rows: list[tuple[str, object]] = [
        ("Ledger", status["ledger"]),
        ("Origin", status["origin"]),
        ("Events", f"{log['count']:,}, head {log['chain_head'][:16]}, {_signed(status)}"),
    ]
    dispatch = [
        ("Dispatcher", dispatcher),
        ("Jobs", status_line(status["status_counts"])),
        *budget_facts(status["campaign_budget"]),
        ("Orphaned", text(lost, "yellow") if orphaned["calls"] else None),
    ]
    only_loops = status["loop"] and not status["status_counts"]
    console.print(facts(rows if only_loops else [*rows, *dispatch]))
    suggest_review(status["status_counts"])


def budget(caps: CampaignBudget) -> None:
    console.print(facts(budget_facts(caps)))


def budget_facts(caps: CampaignBudget) -> list[tuple[str, object]]:
    spent = spend(caps["usd_spent"], caps["usd_held"], caps["unpriced_calls"])
    return [
        ("Calls", _of(caps["calls_reserved"], caps["max_calls"])),
        ("Characters", _of(caps["input_chars_reserved"], caps["max_input_chars"])),
        ("Dollars", f"{spent}; cap {dollars(caps['max_usd']) if caps['max_usd'] else 'not set'}"),
    ]


def spend(spent: str, held: str, unpriced_calls: int) -> str:
    parts = [f"{dollars(spent)} spent"]
    if float(held):
        parts.append(f"{dollars(held)} held")
    if unpriced_calls:
        parts.append(f"{count_of(unpriced_calls, 'call')} with no known price")
    return ", ".join(parts)


def suggest_review(counts: dict[str, int]) -> None:
    if "needs_human" in counts:
        say(text("\nSee what is parked, and why: ", "dim"), "ralph jobs --status needs_human")


def _of(used: int, cap: int | None) -> str:
    return f"{used:,}; cap not set" if cap is None else f"{used:,} of {cap:,}"


def _signed(status: Overview) -> str:
    return "signature unconfirmed" if status["assurance"] == "none" else "signed"
