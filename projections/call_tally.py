"""Running totals of model calls, small enough to store again with every transaction."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..domain.dispatch.events import CallFinished, CallReserved, JobEscalated


@dataclass(slots=True)
class TierTally:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    nanousd: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    rejections: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    latency_ms: Counter[int] = field(default_factory=Counter)
    """Replies by their latency, rounded down to two significant digits."""


@dataclass(slots=True)
class CallTally:
    tiers: defaultdict[str, TierTally] = field(default_factory=lambda: defaultdict(TierTally))
    escalations: int = 0

    def reserved(self, event: CallReserved) -> None:
        self.tiers[event.tier].calls += 1

    def finished(self, event: CallFinished) -> None:
        tally = self.tiers[event.tier]
        tally.outcomes[event.outcome] += 1
        tally.input_tokens += event.input_tokens or 0
        tally.output_tokens += event.output_tokens or 0
        tally.nanousd += event.nanousd or 0
        if event.outcome == "failed":
            tally.failures[event.reason or "unknown"] += 1
            return
        if event.reason:
            tally.rejections[event.reason] += 1
        latency = event.latency_ms
        if latency >= 100:
            latency -= latency % 10 ** (len(str(latency)) - 2)
        tally.latency_ms[latency] += 1

    def escalated(self, _: JobEscalated) -> None:
        self.escalations += 1


TALLIES: dict[type, Callable[[CallTally, Any], None]] = {
    CallReserved: CallTally.reserved,
    CallFinished: CallTally.finished,
    JobEscalated: CallTally.escalated,
}
