"""Why a run ends, in the words that `stop_reason` reports."""

from typing import NamedTuple

from ..money import to_dollars
from ..wording import count_of
from .budget import Cap
from .campaign import Campaign, Obstacle
from .terms import Ending, Status

# With less time than this left, a call would only be cut off.
MIN_CALL_SECONDS = 10.0


class Stop(NamedTuple):
    ending: Ending
    reason: str


INTERRUPTED = Stop(Ending.INTERRUPTED, "interrupted")
STOP_FILE = Stop(Ending.STOPPED, "stop file present")
DECLARED_DEAD = Stop(Ending.HALTED, "halted: another host declared this run dead")
OVERRUN = Stop(Ending.BUDGET, "a call cost more than was reserved for it; check the model's price")


def drained(campaign: Campaign, deferred: int, at_other_tiers: int) -> Stop:
    if deferred:
        jobs = "1 job" if deferred == 1 else f"{deferred} jobs"
        return Stop(Ending.WORK_LEFT, f"{jobs} deferred to the next run after repeated failures")
    if at_other_tiers:
        jobs = count_of(at_other_tiers, "job")
        return Stop(Ending.WORK_LEFT, f"{jobs} left for tiers that this run does not serve")
    if parked := campaign.status_counts().get(Status.NEEDS_HUMAN):
        return Stop(Ending.WORK_LEFT, f"queue drained ({parked} jobs need human review)")
    return Stop(Ending.DRAINED, "queue drained")


def out_of_budget(obstacle: Obstacle, campaign: Campaign) -> Stop:
    cap, account, needed = obstacle
    limits = account.limits
    scope = "persistent campaign" if account is campaign.account else "run"
    reason = f"{scope} {cap} budget reached"
    if cap is Cap.DOLLARS and needed.nanousd is None:
        reason = "a dollar cap was set, and a model in use has no price; set it in ralph.toml"
    elif cap is Cap.DOLLARS:
        spent, held = to_dollars(account.spent_nanousd), to_dollars(account.held_nanousd)
        limit, worst = to_dollars(limits.max_nanousd or 0), to_dollars(needed.nanousd or 0)
        reason += (
            f" (of ${limit}, ${spent} is spent and ${held} is held for calls of unknown cost;"
            f" the next job needs room for ${worst})"
        )
    elif scope == "run" and cap is Cap.CALLS:
        reason += f" ({account.calls}/{limits.max_calls})"
    elif scope == "run" and account.input_chars != limits.max_input_chars:
        reason = "run input-character budget would be exceeded"
    return Stop(Ending.BUDGET, reason)


def out_of_time(seconds_left: float, seconds_left_at_next_call: float) -> Stop | None:
    if seconds_left <= 0:
        return Stop(Ending.BUDGET, "run wall-clock budget reached")
    if seconds_left < MIN_CALL_SECONDS:
        return Stop(Ending.BUDGET, "run wall-clock budget nearly exhausted")
    if seconds_left_at_next_call < MIN_CALL_SECONDS:
        return Stop(Ending.BUDGET, "run wall-clock budget ends before the endpoint's pause does")
    return None
