"""Where the campaign stands. Dollars are exact decimal strings."""

from collections import Counter
from datetime import datetime
from typing import TypedDict

from ..domain.jsontext import JsonObject
from ..domain.money import to_dollars


class JobGroup(TypedDict):
    status: str
    tier: str
    kind: str
    count: int


class CampaignBudget(TypedDict):
    id: int
    max_calls: int | None
    max_input_chars: int | None
    max_usd: str | None
    calls_reserved: int
    input_chars_reserved: int
    usd_spent: str
    usd_held: str
    unpriced_calls: int
    updated: float | None


class Reservations(TypedDict):
    calls: int
    input_chars: int
    usd: str


class ModelUsage(TypedDict):
    call_records: int
    input_tokens: int
    output_tokens: int
    failed_calls: int


class CampaignStatus(TypedDict):
    status_counts: dict[str, int]
    jobs: list[JobGroup]
    campaign_budget: CampaignBudget
    model_usage: ModelUsage
    in_flight: Reservations
    orphaned_reservations: Reservations


def campaign_status(summary: JsonObject, *, run_is_dead: bool = False) -> CampaignStatus:
    """The calls of a run that died are shown as orphaned even before the next run declares it."""
    groups: Counter[tuple[str, str, str]] = Counter()
    for status, tier, kind, _, count in summary["census"]:
        groups[status, tier, kind] += count
    tiers = summary["tiers"].values()
    lost = [summary["open"]] if run_is_dead else []
    return {
        "status_counts": status_counts(summary),
        "jobs": [
            {"status": status, "tier": tier, "kind": kind, "count": count}
            for (status, tier, kind), count in groups.items()
        ],
        "campaign_budget": campaign_budget(summary),
        "model_usage": {
            "call_records": sum(tier["calls"] for tier in tiers),
            "input_tokens": sum(tier["input_tokens"] for tier in tiers),
            "output_tokens": sum(tier["output_tokens"] for tier in tiers),
            "failed_calls": sum(tier["outcomes"].get("failed", 0) for tier in tiers),
        },
        "in_flight": _reservations([] if run_is_dead else [summary["open"]]),
        "orphaned_reservations": _reservations([summary["orphaned"], *lost]),
    }


def status_counts(summary: JsonObject) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for status, *_, count in summary["census"]:
        counts[status] += count
    return dict(counts)


def campaign_budget(summary: JsonObject) -> CampaignBudget:
    limits, account, set_at = summary["limits"], summary["account"], summary["limits_set_at"]
    return {
        "id": 1,
        "max_calls": limits["max_calls"],
        "max_input_chars": limits["max_input_chars"],
        "max_usd": None if limits["max_nanousd"] is None else to_dollars(limits["max_nanousd"]),
        "calls_reserved": account["calls"],
        "input_chars_reserved": account["input_chars"],
        "usd_spent": to_dollars(account["spent_nanousd"]),
        "usd_held": to_dollars(account["held_nanousd"]),
        "unpriced_calls": account["unpriced_calls"],
        "updated": datetime.fromisoformat(set_at).timestamp() if set_at else None,
    }


def _reservations(parts: list[JsonObject]) -> Reservations:
    return {
        "calls": sum(part["calls"] for part in parts),
        "input_chars": sum(part["input_chars"] for part in parts),
        "usd": to_dollars(sum(part["held_nanousd"] for part in parts)),
    }
