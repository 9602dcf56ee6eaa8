"""What a loop does next, and the words for why it stops."""

from dataclasses import dataclass
from datetime import datetime

from ..money import to_dollars
from .events import Defeat, Halt
from .state import ROLES, STALL_ITERATIONS, VERDICT_TRIES, Loop, Step

MAX_BACKOFF_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Wait:
    seconds: float


def decide(loop: Loop, now: float, unrecorded: float) -> Step | Wait | Halt | Defeat:
    """For an active loop with no agent out. `now` is in seconds since the epoch."""
    if loop.doom:
        return loop.doom
    if loop.step in (Step.JUDGE, Step.COMPLETE):
        return loop.step  # It is paid for, so no limit takes it away.
    if loop.returned and loop.returned.outcome.halts:
        return Halt.AGENT
    if loop.invalid_verdicts >= VERDICT_TRIES:
        return Halt.NO_VERDICT
    if (left := seconds_left(loop, unrecorded)) <= 0:
        return Defeat.WALL_LIMIT
    if loop.step in ROLES and loop.reservation == 0:
        return Defeat.DOLLAR_LIMIT
    if (pause := _retry_time(loop) - now) > 0:
        return Wait(pause) if pause < left else Halt.USAGE_CAP
    return loop.step


def seconds_left(loop: Loop, unrecorded: float) -> float:
    """`unrecorded` is how long it has run since its last event."""
    return (loop.limits.max_wall_ms - loop.running_ms) / 1000 - unrecorded


def _retry_time(loop: Loop) -> float:
    if not (loop.waits and loop.returned):
        return 0
    backoff = min(1 << min(loop.waits - 1, 16), MAX_BACKOFF_SECONDS)
    return max(_epoch(loop.returned.at) + backoff, loop.returned.resets_at or 0)


def _epoch(at: str) -> float:
    return datetime.fromisoformat(at).timestamp()


def why_defeated(loop: Loop, cause: Defeat) -> str:
    limits = loop.limits
    how = "changed nothing" if loop.idle_iterations >= STALL_ITERATIONS else "failed the same way"
    return {
        Defeat.MAX_ITERATIONS: f"it reached max iterations ({limits.max_iterations})",
        Defeat.STALLED: f"it stalled: {STALL_ITERATIONS} iterations in a row {how}",
        Defeat.WALL_LIMIT: f"it reached the wall limit of {limits.max_wall_ms / 1000:g} seconds",
        Defeat.DOLLAR_LIMIT: f"it reached the limit of ${to_dollars(limits.max_nanousd or 0)}",
        Defeat.VERIFIER_EDITED: "files changed while the verifier ran, so its verdict is void",
        Defeat.CHECK_CANNOT_START: "a check cannot start, so no agent was run",
    }[cause]
