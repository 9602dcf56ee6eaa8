"""One generation of one piece of work. It holds no content, only the `seq` where that lies."""

from enum import Enum, auto

from msgspec import Struct

from .terms import Reason, Status, Tier

UNFINISHED = frozenset({Status.PENDING, Status.RUNNING, Status.AWAITING_REVIEW})
DEAD_ENDS = frozenset({Status.NEEDS_HUMAN, Status.WITHDRAWN})


class Step(Enum):
    """How far a job is through one call. Each event may follow only certain steps."""

    IDLE = auto()
    CLAIMED = auto()
    CALLING = auto()
    ANSWERED = auto()
    REPLY_REJECTED = auto()
    CALL_FAILED = auto()
    ACCEPTED = auto()
    NOT_ACCEPTED = auto()


# A module's name is quicker to find than an enum's member, and the fold asks for every event.
PENDING, RUNNING, AWAITING_REVIEW = Status.PENDING, Status.RUNNING, Status.AWAITING_REVIEW
COMMITTED = Status.COMMITTED
IDLE, CLAIMED, CALLING, ANSWERED = Step.IDLE, Step.CLAIMED, Step.CALLING, Step.ANSWERED


class Job(Struct, gc=False):
    id: int
    root: int
    """The id of the first job in its lineage."""
    ref: str | None
    kind: str
    tier: Tier
    payload: int
    depends_on: tuple[int, ...]
    unmet: int
    """How many of those lineages have not committed."""
    rank: int
    """Higher than that of every job it depends on, so sorting by it puts upstream first."""
    row: int | None = None
    """Its spreadsheet row: a JSON array of [column, value] pairs, in the sheet's order."""
    generation: int = 0
    reworks: int = 0
    """Since a person last gave the lineage a fresh start."""
    revised: bool = False
    """Its result comes from a person, and so must pass the critic whatever its kind."""
    status: Status = Status.PENDING
    step: Step = Step.IDLE
    reason: Reason | None = None
    attempts: int = 0
    review_attempts: int = 0
    run: str | None = None
    call: int | None = None
    brief: int | None = None
    review_brief: int | None = None
    rests_on: tuple[int, ...] | None = None
    """The committed jobs whose results its own was made from."""
    reply: int | None = None
    result: int | None = None
    result_commitment: str | None = None
    verdict: int | None = None
    explanation: int | None = None
    replacement: int | None = None

    @property
    def in_review(self) -> bool:
        return self.status is AWAITING_REVIEW

    @property
    def next_tier(self) -> Tier:
        return Tier.T3 if self.status is AWAITING_REVIEW else self.tier

    @property
    def attempts_at_next_tier(self) -> int:
        return self.review_attempts if self.in_review else self.attempts

    @property
    def is_ready(self) -> bool:
        waiting = (self.status is PENDING and not self.revised) or self.in_review
        return waiting and self.step is IDLE and not self.unmet

    def charge_attempt(self) -> None:
        if self.in_review:
            self.review_attempts += 1
        else:
            self.attempts += 1
