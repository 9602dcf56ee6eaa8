"""How well the campaign runs: usable replies, latency and cost by tier, and what was rejected."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from typing import TypedDict

from ..domain.jsontext import JsonObject
from ..domain.money import to_dollars
from .status import status_counts


class TierMetrics(TypedDict):
    calls: int
    outcomes: dict[str, int]
    input_tokens: int
    output_tokens: int
    schema_valid_rate: float | None
    cost_usd: str
    latency_p50_ms: int | None
    latency_p95_ms: int | None


class Metrics(TypedDict):
    per_tier: dict[str, TierMetrics]
    job_statuses: dict[str, int]
    committed_workers: int
    calls_per_committed_worker: float | None
    escalations: int
    rework_lineages: dict[str, int]
    cost_usd: str
    cost_per_committed_usd: str | None
    unpriced_calls: int
    rejections: dict[str, int]
    failures: dict[str, int]


def campaign_metrics(summary: JsonObject) -> Metrics:
    tiers, statuses = summary["tiers"], status_counts(summary)
    committed = statuses.get("committed", 0)
    calls = sum(tier["calls"] for tier in tiers.values())
    cost = summary["account"]["spent_nanousd"]
    reworked = _total({status: n} for status, _, _, again, n in summary["census"] if again)
    return {
        "per_tier": {name: _tier(tier) for name, tier in tiers.items()},
        "job_statuses": statuses,
        "committed_workers": committed,
        "calls_per_committed_worker": calls / committed if committed else None,
        "escalations": summary["escalations"],
        "rework_lineages": {end: reworked.get(end, 0) for end in ("committed", "needs_human")},
        "cost_usd": to_dollars(cost),
        "cost_per_committed_usd": to_dollars(cost // committed) if committed else None,
        "unpriced_calls": summary["account"]["unpriced_calls"],
        "rejections": _total(tier["rejections"] for tier in tiers.values()),
        "failures": _total(tier["failures"] for tier in tiers.values()),
    }


def _tier(tier: JsonObject) -> TierMetrics:
    valid = tier["outcomes"].get("succeeded", 0)
    replies = valid + tier["outcomes"].get("rejected_output", 0)
    return {
        "calls": tier["calls"],
        "outcomes": tier["outcomes"],
        "input_tokens": tier["input_tokens"],
        "output_tokens": tier["output_tokens"],
        "schema_valid_rate": valid / replies if replies else None,
        "cost_usd": to_dollars(tier["nanousd"]),
        "latency_p50_ms": _percentile(tier["latency_ms"], 50),
        "latency_p95_ms": _percentile(tier["latency_ms"], 95),
    }


def _percentile(histogram: dict[str, int], percent: int) -> int | None:
    """By nearest rank."""
    buckets = sorted(histogram, key=int)
    total = sum(histogram.values())
    ranks = zip(buckets, accumulate(histogram[bucket] for bucket in buckets), strict=True)
    return next((int(bucket) for bucket, rank in ranks if rank * 100 >= total * percent), None)


def _total(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for part in counts:
        total.update(part)
    return dict(total.most_common())
