"""What the events of each loop add up to. It holds events, and so no content."""

from dataclasses import dataclass, field
from enum import Enum, auto

from ..errors import InputError
from . import events as e
from .terms import Phase, Role

NEWEST = "newest"
STALL_ITERATIONS = 3
VERDICT_TRIES = 3
# A verifier can be wrong, so a second may look. To ask until one agrees is to shop for a pass.
_FAILS_THAT_STAND = 2

Verification = e.LoopChecked | e.LoopJudged
Ending = e.LoopCompleted | e.LoopFailed | e.LoopCancelled


class Step(Enum):
    """What has to happen next."""

    SURVEY = auto()
    """Run the checks before any agent."""
    IMPLEMENT = auto()
    FIX = auto()
    CHECK = auto()
    VERIFY = auto()
    JUDGE = auto()
    COMPLETE = auto()


ROLES = {Step.IMPLEMENT: Role.IMPLEMENTER, Step.FIX: Role.FIXER, Step.VERIFY: Role.VERIFIER}


@dataclass(slots=True)
class Loop:
    started: e.LoopStarted
    tree: str
    """The newest snapshot."""
    phase: Phase = Phase.STARTING
    step: Step = Step.SURVEY
    iteration: int = 0
    between_iterations: bool = True
    has_fixed: bool = False
    """In this iteration."""
    running_ms: int = 0

    call: e.AgentCalled | None = None
    """The agent that is out."""
    returned: e.AgentReturned | None = None
    worked: e.AgentReturned | None = None
    """The newest run of an implementer or a fixer that went on to be checked."""
    checked: e.LoopChecked | None = None
    judged: e.LoopJudged | None = None
    """Of the tree in `checked`. Once the loop is complete, those two are its proof."""
    verifications: list[Verification] = field(default_factory=list)
    """Each that passed or failed, in order."""
    objections: list[e.LoopJudged] = field(default_factory=list)
    """The verdicts that were a fail."""

    agent_runs: int = 0
    spent_nanousd: int = 0
    held_nanousd: int = 0
    """Reserved by the agent that is out, and by those whose cost was never learnt."""
    unpriced_runs: int = 0

    waits: int = 0
    invalid_verdicts: int = 0
    idle_iterations: int = 0
    like_failures: int = 0
    """These four count in a row."""
    iteration_tree: str | None = None
    iteration_failure: str | None = None
    """The tree and the fingerprint with which the last iteration ended."""
    doom: e.Defeat | None = None
    """Something has happened after which the loop can only fail."""

    halted: e.LoopHalted | None = None
    ended: Ending | None = None
    landed: e.LoopLanded | None = None

    @property
    def id(self) -> str:
        return self.started.loop

    @property
    def stream(self) -> str:
        return e.stream_of(self.id)

    @property
    def limits(self) -> e.LoopLimits:
        return self.started.limits

    @property
    def is_active(self) -> bool:
        """It has not ended. It may be running, halted or crashed."""
        return self.ended is None

    @property
    def completed(self) -> e.LoopCompleted | None:
        return self.ended if isinstance(self.ended, e.LoopCompleted) else None

    @property
    def must_land(self) -> bool:
        """It is complete, and its commit has yet to be put on the branch."""
        return bool(self.completed and self.completed.commit and not self.landed)

    @property
    def next_iteration(self) -> int:
        """The iteration to which the next run of an agent belongs."""
        return self.iteration + self.between_iterations

    @property
    def reservation(self) -> int | None:
        """For the next run of an agent: None with no dollar limit, and 0 once it is reached."""
        limit, share = self.limits.max_nanousd, self.limits.phase_nanousd
        if limit is None or share is None:
            return None
        return max(0, min(share, limit - self.spent_nanousd - self.held_nanousd))

    @property
    def last_finding(self) -> Verification | None:
        """The newest verification, or else the checks before any agent."""
        return self.verifications[-1] if self.verifications else self.checked

    def has_refused(self, tree: str) -> bool:
        return sum(each.tree == tree for each in self.objections) >= _FAILS_THAT_STAND

    def passes(self, checked: e.LoopChecked) -> bool:
        return checked.passed == self.started.checks and not checked.unsettled + checked.protected


class Loops:
    def __init__(self) -> None:
        self.by_id: dict[str, Loop] = {}
        """Oldest first."""
        self.by_work_tree: dict[str, Loop] = {}
        """The newest of each."""
        self.changed: set[str] = set()

    def named(self, name: str = NEWEST) -> Loop:
        """By its id, by the start of its id, or as `newest`."""
        if not self.by_id:
            raise InputError("this ledger has no loop; start one with `ralph loop`")
        newest = next(reversed(self.by_id.values()))
        prefix = name.strip().lower().removeprefix("loop/")
        if prefix == NEWEST:
            return newest
        found = [id_ for id_ in self.by_id if prefix and id_.startswith(prefix)]
        if not found:
            raise InputError(f"no loop's id starts with {name!r}; the newest is {newest.id}")
        if len(found) > 1:
            raise InputError(f"{name!r} could be any of the loops {', '.join(found[:10])}")
        return self.by_id[found[0]]
