"""What a loop does next."""

from dataclasses import dataclass
from datetime import datetime

from .events import Defeat, Halt
from .state import ROLES, VERDICT_TRIES, Loop, Step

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
