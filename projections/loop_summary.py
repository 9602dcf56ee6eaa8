"""A loop as one small document, from which `status`, `replay` and `state.json` are made."""

from typing import TYPE_CHECKING, Literal, TypedDict

from ..domain.jsontext import JsonObject
from ..domain.money import to_dollars

if TYPE_CHECKING:
    from ..domain.loop.state import Loop

RECENT_VERIFICATIONS = 5


class LoopStanding(TypedDict):
    """What a loop's events say by themselves. Dollars are exact decimal strings."""

    id: str
    active: bool
    current_phase: str
    iteration: int
    max_iterations: int
    started_at: str
    completed_at: str | None
    fidelity: Literal["full", "reduced"]
    agent: str
    verifier: str
    halted: bool
    cause: str | None
    """Of a halt or a failure."""
    tree: str
    commit: str | None
    """Once it is on the branch."""
    must_land: bool
    agent_runs: int
    unpriced_runs: int
    usd_spent: str
    usd_held: str
    max_usd: str | None


def standing_of(loop: Loop) -> LoopStanding:
    stop, limit = loop.ended or loop.halted, loop.limits.max_nanousd
    completed, landed = loop.completed, loop.landed
    return {
        "id": loop.id,
        "active": loop.is_active,
        "current_phase": str(loop.phase),
        "iteration": loop.iteration,
        "max_iterations": loop.limits.max_iterations,
        "started_at": loop.started.at,
        "completed_at": loop.ended.at if loop.ended else None,
        "fidelity": loop.started.fidelity,
        "agent": loop.started.agent,
        "verifier": loop.started.verifier,
        "halted": loop.halted is not None,
        "cause": getattr(stop, "cause", None),
        "tree": loop.tree,
        "commit": completed.commit if completed and landed and landed.moved else None,
        "must_land": loop.must_land,
        "agent_runs": loop.agent_runs,
        "unpriced_runs": loop.unpriced_runs,
        "usd_spent": to_dollars(loop.spent_nanousd),
        "usd_held": to_dollars(loop.held_nanousd),
        "max_usd": None if limit is None else to_dollars(limit),
    }


def summarise_loop(loop: Loop) -> JsonObject:
    """`seqs` names the events whose content a reader adds to the standing."""
    stop, completed, landed = loop.ended or loop.halted, loop.completed, loop.landed
    return {
        **standing_of(loop),
        "seqs": {
            "charter": loop.started.seq,
            "reason": stop.seq if stop and stop.content and not completed else None,
            "completion": completed.seq if completed else None,
            "not_landed": landed.seq if landed and not landed.moved else None,
            "recent": [each.seq for each in loop.verifications[-RECENT_VERIFICATIONS:]],
        },
    }
