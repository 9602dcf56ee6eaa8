"""`metrics`."""

from typing import TYPE_CHECKING

from ...domain.wording import count_of
from .parts import console, dollars, facts, status_line, table

if TYPE_CHECKING:
    from ...projections.metrics import Metrics


def tables(metrics: Metrics) -> None:
    tiers = (
        (
            name,
            f"{tier['calls']:,}",
            None if tier["schema_valid_rate"] is None else f"{tier['schema_valid_rate']:.0%}",
            _seconds(tier["latency_p50_ms"]),
            _seconds(tier["latency_p95_ms"]),
            f"{tier['input_tokens']:,}",
            f"{tier['output_tokens']:,}",
            dollars(tier["cost_usd"]),
        )
        for name, tier in metrics["per_tier"].items()
    )
    headers = ("Tier", ">Calls", ">Valid", ">p50", ">p95", ">Tokens in", ">Tokens out", ">Cost")
    console.print(table(headers, tiers))
    calls, cost = metrics["calls_per_committed_worker"], metrics["cost_per_committed_usd"]
    unpriced = metrics["unpriced_calls"]
    rows = [
        ("Jobs", status_line(metrics["job_statuses"])),
        ("Per result", f"{calls:.1f} calls, {dollars(cost)}" if calls and cost else None),
        ("Escalations", metrics["escalations"]),
        ("Reworked", _tally(metrics["rework_lineages"])),
        ("Rejected replies", _tally(metrics["rejections"])),
        ("Failed calls", _tally(metrics["failures"])),
        ("Not in the cost", f"{count_of(unpriced, 'call')} with no price" if unpriced else None),
    ]
    console.print()
    console.print(facts(rows))


def _seconds(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else f"{milliseconds / 1000:g} s"


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
