"""The events of a loop, in the stream `loop/<id>`. `contents` has the records that they hold.

Their fields are ids, counts and git hashes. Whatever a person or an agent wrote is content.
"""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta

from ..ledger.events import Event
from ..ledger.values import MAX_INTEGER, Count, Digest, Value
from .terms import Outcome, Role

LoopId = Annotated[str, Meta(pattern=r"^[0-9a-f]{12}\Z")]
GitId = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})\Z")]
Positive = Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
AgentName = Literal["claude", "codex", "command"]


class Halt(StrEnum):
    """Why a loop stopped in a way that `--resume` can continue."""

    INTERRUPTED = "interrupted"
    AGENT = "agent"
    """A bad key, no credit or a missing program."""
    USAGE_CAP = "usage_cap"
    """The wait would outlast the wall limit."""
    NO_VERDICT = "no_verdict"
    FAULT = "fault"
    """Git or the disk refused."""


class Defeat(StrEnum):
    """Why a loop failed for good."""

    MAX_ITERATIONS = "max_iterations"
    STALLED = "stalled"
    WALL_LIMIT = "wall_limit"
    DOLLAR_LIMIT = "dollar_limit"
    VERIFIER_EDITED = "verifier_edited"
    CHECK_CANNOT_START = "check_cannot_start"


class LoopLimits(Value):
    max_iterations: Positive
    max_wall_ms: Positive
    """Of running time: what passes between a halt or a crash and its resumption is not counted."""
    phase_timeout_ms: Positive
    max_nanousd: Positive | None = None
    phase_nanousd: Positive | None = None
    """What one run of an agent reserves. Given exactly when `max_nanousd` is."""


def stream_of(loop: str) -> str:
    return f"loop/{loop}"


class _LoopEvent(Event):
    loop: LoopId
    ran_ms: Count | None = None
    """Since the event before, by a monotonic clock. Only the process that drives it can say."""

    def home_stream(self) -> str:
        return stream_of(self.loop)


class LoopStarted(_LoopEvent, tag="loop.started"):
    """Content: a `Charter`, which freezes the task, the brief, the checks and the agents."""

    work_tree: Digest
    """The SHA-256 of the work tree's path."""
    tree: GitId
    head: GitId | None = None
    agent: AgentName
    verifier: AgentName
    limits: LoopLimits
    checks: Count
    """The check commands, and the pre-commit hook if there is one."""
    criteria: Count
    boundaries: Count
    """Constraints, non-goals and decision boundaries."""
    fidelity: Literal["full", "reduced"]


class LoopChecked(_LoopEvent, tag="loop.checked"):
    """Ralph ran the checks, in iteration 0 before any agent. Content: an `Inspection`."""

    iteration: Count
    tree: GitId
    passed: Count
    flaky: Count
    """Of those that passed, the ones that needed a second try."""
    cannot_start: Count
    unsettled: Count
    """Files that the checks rewrite every time."""
    protected: Count
    """Protected paths that differ from the start."""
    tests_changed: bool
    """If so, the verifier must also answer `TESTS-1`."""
    fingerprint: Digest
    """Equal, within one loop, for two failures that are the same."""


class AgentCalled(_LoopEvent, tag="loop.agent_called"):
    """Recorded before the agent starts. Content: its prompt, as text."""

    iteration: Positive
    role: Role
    reserved_nanousd: Positive | None = None


class AgentReturned(_LoopEvent, tag="loop.agent_returned"):
    """It may follow a cancellation, so that the cost is kept. Content: an `AgentReport`."""

    iteration: Positive
    role: Role
    outcome: Outcome
    tree: GitId
    """As the agent left it."""
    milliseconds: Count
    nanousd: Count | None = None
    """If it is unknown, the reservation stays held."""
    resets_at: Count | None = None


class LoopJudged(_LoopEvent, tag="loop.judged"):
    """What the verifier's reply amounts to. Content: a `Judgement`."""

    iteration: Positive
    tree: GitId
    verdict: Literal["pass", "fail", "invalid"]
    criteria_met: Count
    boundaries_kept: Count
    fingerprint: Digest


class LoopHalted(_LoopEvent, tag="loop.halted"):
    """Content: the reason, as text."""

    cause: Halt


class LoopResumed(_LoopEvent, tag="loop.resumed"):
    """An agent that never returned keeps its reservation, and its phase is run again."""


class LoopCompleted(_LoopEvent, tag="loop.completed"):
    """Content: a `Completion`."""

    tree: GitId
    """The watched files that passed. It includes the user's uncommitted work; `commit` does not."""
    commit: GitId | None = None
    parent: GitId | None = None


class LoopLanded(_LoopEvent, tag="loop.landed"):
    """Follows a completion that has a commit. Content, if the branch did not move: why, as text."""

    moved: bool


class LoopFailed(_LoopEvent, tag="loop.failed"):
    """Content: the reason with the last failure, as text."""

    cause: Defeat


class LoopCancelled(_LoopEvent, tag="loop.cancelled"):
    pass


LoopEvent = (
    LoopStarted
    | LoopChecked
    | AgentCalled
    | AgentReturned
    | LoopJudged
    | LoopHalted
    | LoopResumed
    | LoopCompleted
    | LoopLanded
    | LoopFailed
    | LoopCancelled
)
