"""The events of Dispatch. A `Seq` names an earlier event, and so the content committed to there."""

from typing import Annotated, Literal

from pydantic import Field

from ..ledger.events import Count, Digest, Event, Name, Record
from .budget import Limits
from .contracts import Judgement
from .policy import Policy, Score
from .pricing import Price
from .terms import Cause, Ending, Outcome, Reason, Tier

Seq = Count
RunId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class CampaignEvent(Event):
    def home_stream(self) -> str:
        return "campaign"


class PolicySet(CampaignEvent):
    type: Literal["policy.set"] = "policy.set"
    policy: Policy


class KindDefined(CampaignEvent):
    """Content: the worker's prompt and schema."""

    type: Literal["kind.defined"] = "kind.defined"
    kind: Name
    tier: Tier
    gated: bool
    reads_dependencies: bool


class CriticDefined(CampaignEvent):
    """Content: the critic's prompt and schema."""

    type: Literal["critic.defined"] = "critic.defined"


class BudgetSet(CampaignEvent):
    type: Literal["budget.set"] = "budget.set"
    limits: Limits
    chosen: Limits
    """The part of `limits` that a person asked for. The rest are defaults."""


class StopRequested(CampaignEvent):
    type: Literal["stop.requested"] = "stop.requested"


class StopCleared(CampaignEvent):
    type: Literal["stop.cleared"] = "stop.cleared"


class CampaignImported(CampaignEvent):
    """The head of the original dispatcher's database, and what it had already spent."""

    type: Literal["campaign.imported"] = "campaign.imported"
    source_version: Count
    source_events: Count
    source_head: Digest | None = None
    calls: Count
    input_chars: Count


class TierPlan(Record):
    tier: Tier
    provider: Name
    base_url: str | None = None
    model: Name
    max_tokens: Count
    context_tokens: Count | None = None
    structured_output: bool = True
    effort: Name | None = None
    concurrency: Count
    price: Price | None = None


class RunEvent(Event):
    run: RunId

    def home_stream(self) -> str:
        return f"run/{self.run}"


class RunStarted(RunEvent):
    type: Literal["run.started"] = "run.started"
    limits: Limits
    max_wall_ms: Count
    tiers: tuple[TierPlan, ...]


class RunEnded(RunEvent):
    """Content: the stop reason in words. Reservations that are still open are orphaned."""

    type: Literal["run.ended"] = "run.ended"
    ending: Ending


class RunDeclaredDead(RunEvent):
    """Its open reservations are orphaned, and each counts as an attempt."""

    type: Literal["run.declared_dead"] = "run.declared_dead"


class JobEvent(Event):
    job: Count

    def home_stream(self) -> str:
        return f"job/{self.job}"


class JobEnqueued(JobEvent):
    """Content: the payload. A replacement takes over all that it leaves unset.

    Only the replacement in an update may bring another kind, payload or dependencies.
    """

    type: Literal["job.enqueued"] = "job.enqueued"
    kind: Name
    tier: Tier
    ref: Name | None = None
    key: Name | None = None
    depends_on: tuple[Count, ...] | None = None
    """Lineages, each by the id of its first job."""
    replaces: Count | None = None


class JobRowSet(JobEvent):
    """Content: the job's spreadsheet row, as [column, value] pairs. No model is sent it."""

    type: Literal["job.row_set"] = "job.row_set"


class JobClaimed(JobEvent):
    type: Literal["job.claimed"] = "job.claimed"
    run: RunId
    tier: Tier


class Inputs(Record):
    """All that a request is rendered from."""

    prompt: Seq
    payload: Seq
    dependencies: tuple[Count, ...] | None = None
    """The committed jobs whose results are sent."""
    brief: Seq | None = None
    result: Seq | None = None


class CallReserved(JobEvent):
    """Durable before the request leaves. Its `seq` is the call's id."""

    type: Literal["call.reserved"] = "call.reserved"
    tier: Tier
    model: Name
    max_tokens: Count
    input_chars: Count
    nanousd: Count | None = None
    inputs: Inputs
    request: Digest
    """A commitment to the exact text sent, under the payload's salt."""


class CallFinished(JobEvent):
    """Content: the raw reply, or the error's text."""

    type: Literal["call.finished"] = "call.finished"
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


class JobReleased(JobEvent):
    """The endpoint failed, so the job waits again and is charged no attempt."""

    type: Literal["job.released"] = "job.released"
    reason: Reason


class JobEscalated(JobEvent):
    """From T1 to T2. Content: the brief for the next attempt."""

    type: Literal["job.escalated"] = "job.escalated"
    reason: Reason


class JobRetried(JobEvent):
    """The same tier tries again. Content: the brief for the next attempt."""

    type: Literal["job.retried"] = "job.retried"
    reason: Reason


class JobSubmitted(JobEvent):
    """A result goes to the critic. Content: the result."""

    type: Literal["job.submitted"] = "job.submitted"
    confidence: Score


class JobReviewed(JobEvent):
    """Content: the verdict."""

    type: Literal["job.reviewed"] = "job.reviewed"
    result: Digest
    verdict: Judgement
    risk: Score
    critical_issues: Count
    minor_issues: Count


class JobCommitted(JobEvent):
    """A reviewed job names its `result`. An ungated one holds the result as its content."""

    type: Literal["job.committed"] = "job.committed"
    confidence: Score | None = None
    result: Digest | None = None


class JobSuperseded(JobEvent):
    """Content: the brief for the replacement, with the operator's note if there is one."""

    type: Literal["job.superseded"] = "job.superseded"
    cause: Cause
    replacement: Count


class JobParked(JobEvent):
    """Content: the reason in words. For an imported job, the old result."""

    type: Literal["job.parked"] = "job.parked"
    reason: Reason


class JobUnparked(JobEvent):
    """The dependency that it was parked behind has a new generation."""

    type: Literal["job.unparked"] = "job.unparked"


class JobWithdrawn(JobEvent):
    """Content: the operator's note."""

    type: Literal["job.withdrawn"] = "job.withdrawn"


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
