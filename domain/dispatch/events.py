"""The events of Dispatch. A `Seq` names an earlier event, and so the content committed to there."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from ..ledger.events import Event
from ..ledger.values import Commitment, Count, Digest, Name, Value
from .budget import Limits
from .policy import Policy, Score
from .pricing import Price
from .terms import Cause, Ending, Judgement, Outcome, Tier

if TYPE_CHECKING:
    from .terms import Reason
else:
    from .terms import AnyReason as Reason

Seq = Count
RunId = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]


class CampaignEvent(Event):
    def home_stream(self) -> str:
        return "campaign"


class PolicySet(CampaignEvent, tag="policy.set"):
    policy: Policy


class KindDefined(CampaignEvent, tag="kind.defined"):
    """Content: the worker's prompt and schema."""

    kind: Name
    tier: Tier
    gated: bool
    reads_dependencies: bool


class CriticDefined(CampaignEvent, tag="critic.defined"):
    """Content: the critic's prompt and schema."""


class BudgetSet(CampaignEvent, tag="budget.set"):
    limits: Limits
    chosen: Limits
    """The part of `limits` that a person asked for. The rest are defaults."""


class StopRequested(CampaignEvent, tag="stop.requested"):
    pass


class StopCleared(CampaignEvent, tag="stop.cleared"):
    pass


class CampaignImported(CampaignEvent, tag="campaign.imported"):
    """The head of the original dispatcher's database, and what it had already spent."""

    source_version: Count
    source_events: Count
    source_head: Digest | None = None
    calls: Count
    input_chars: Count


class TierPlan(Value):
    tier: Tier
    provider: Name
    base_url: str | None = None
    model: Name
    max_tokens: Count
    context_tokens: Count | None = None
    structured_output: bool
    effort: Name | None = None
    concurrency: Count
    price: Price | None = None


class RunEvent(Event):
    run: RunId

    def home_stream(self) -> str:
        return f"run/{self.run}"


class RunStarted(RunEvent, tag="run.started"):
    limits: Limits
    max_wall_ms: Count
    tiers: tuple[TierPlan, ...]


class RunEnded(RunEvent, tag="run.ended"):
    """Content: the stop reason in words. Reservations that are still open are orphaned."""

    ending: Ending


class RunDeclaredDead(RunEvent, tag="run.declared_dead"):
    """Its open reservations are orphaned, and each counts as an attempt."""


class JobEvent(Event):
    job: Count

    def home_stream(self) -> str:
        return f"job/{self.job}"


class JobEnqueued(JobEvent, tag="job.enqueued"):
    """Content: the payload. A replacement takes over all that it leaves unset.

    Only the replacement in an update may bring another kind, payload or dependencies.
    """

    kind: Name
    tier: Tier
    ref: Name | None = None
    key: Name | None = None
    depends_on: tuple[Count, ...] | None = None
    """Lineages, each by the id of its first job."""
    replaces: Count | None = None


class JobRowSet(JobEvent, tag="job.row_set"):
    """Content: the job's spreadsheet row, as [column, value] pairs. No model is sent it."""


class JobClaimed(JobEvent, tag="job.claimed"):
    run: str
    tier: Tier


class Inputs(Value):
    """All that a request is rendered from."""

    prompt: Seq
    payload: Seq
    dependencies: tuple[Count, ...] | None = None
    """The committed jobs whose results are sent."""
    brief: Seq | None = None
    result: Seq | None = None


class CallReserved(JobEvent, tag="call.reserved"):
    """Durable before the request leaves. Its `seq` is the call's id."""

    tier: Tier
    model: Name
    max_tokens: Count
    input_chars: Count
    nanousd: Count | None = None
    inputs: Inputs
    request: Commitment
    """A commitment to the exact text sent, under the payload's salt."""


class CallFinished(JobEvent, tag="call.finished"):
    """Content: the raw reply, or the error's text."""

    call: Seq
    tier: Tier
    outcome: Outcome
    reason: Reason | None = None
    latency_ms: Count
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    nanousd: Count | None = None
    """The cost. When it is unknown, the reserved dollars stay held."""
    served_by: Name | None = None
    request_id: Name | None = None


class JobReleased(JobEvent, tag="job.released"):
    """The endpoint failed, so the job waits again and is charged no attempt."""

    reason: Reason


class JobEscalated(JobEvent, tag="job.escalated"):
    """From T1 to T2. Content: the brief for the next attempt."""

    reason: Reason


class JobRetried(JobEvent, tag="job.retried"):
    """The same tier tries again. Content: the brief for the next attempt."""

    reason: Reason


class JobSubmitted(JobEvent, tag="job.submitted"):
    """A result goes to the critic. Content: the result."""

    confidence: Score


class JobReviewed(JobEvent, tag="job.reviewed"):
    """Content: the verdict."""

    result: Digest
    verdict: Judgement
    risk: Score
    critical_issues: Count
    minor_issues: Count


class JobCommitted(JobEvent, tag="job.committed"):
    """A reviewed job names its `result`. An ungated one holds the result as its content."""

    confidence: Score | None = None
    result: Digest | None = None


class JobSuperseded(JobEvent, tag="job.superseded"):
    """Content: the brief for the replacement, with the operator's note if there is one."""

    cause: Cause
    replacement: Count


class JobParked(JobEvent, tag="job.parked"):
    """Content: the reason in words. For an imported job, the old result."""

    reason: Reason


class JobUnparked(JobEvent, tag="job.unparked"):
    """The dependency that it was parked behind has a new generation."""


class JobWithdrawn(JobEvent, tag="job.withdrawn"):
    """Content: the operator's note."""


DispatchEvent = (
    PolicySet
    | KindDefined
    | CriticDefined
    | BudgetSet
    | StopRequested
    | StopCleared
    | CampaignImported
    | RunStarted
    | RunEnded
    | RunDeclaredDead
    | JobEnqueued
    | JobRowSet
    | JobClaimed
    | CallReserved
    | CallFinished
    | JobReleased
    | JobEscalated
    | JobRetried
    | JobSubmitted
    | JobReviewed
    | JobCommitted
    | JobSuperseded
    | JobParked
    | JobUnparked
    | JobWithdrawn
)
