"""Fill the free slots: choose a job, render its request, and reserve it against every budget."""

from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct

from ...domain.dispatch import routing
from ...domain.dispatch.budget import Cap, Spend
from ...domain.dispatch.calls import Request
from ...domain.dispatch.campaign import Campaign, Obstacle
from ...domain.dispatch.events import CallReserved, JobClaimed, TierPlan
from ...domain.dispatch.health import Health
from ...domain.dispatch.job import Job
from ...domain.dispatch.messages import MAX_MESSAGE_BYTES
from ...domain.dispatch.schedule import Schedule
from ...domain.dispatch.terms import Failure, Tier
from ...domain.ledger.content import Content
from ..ledger.transaction import Transaction
from .cases import Instructions, render

# Dense text, such as JSON, takes about a token for every three bytes.
_BYTES_PER_TOKEN = 3
_ANY_CALL = Spend(1, 1, 0)


class Ticket(Struct, frozen=True):
    """A reserved call. It may be made once its transaction has committed."""

    call: int
    job: int
    request: Request
    spend: Spend
    leads_to_review: bool
    payload: Content
    """As it was read and checked for the request. The reply is judged against it."""


class Claimer:
    def __init__(
        self,
        run: str,
        plans: Mapping[Tier, TierPlan],
        health: Mapping[Tier, Health],
        schedule: Schedule,
    ) -> None:
        self.obstacle: Obstacle | None = None
        """The cap that made it leave a job for a later run, if one has."""
        self._run = run
        self._plans = plans
        self._is_critic = Tier.T3 in plans
        self._health = health
        self._schedule = schedule
        self._instructions: dict[int, Instructions] = {}
        self._draft = self._review = _ANY_CALL
        self._review_was_unaffordable = False

    def reconsider(self, campaign: Campaign) -> None:
        """Start afresh, with the jobs that were left for later."""
        self.obstacle, self._review_was_unaffordable = None, False
        self._schedule.follow(campaign)

    def fill(
        self,
        transaction: Transaction,
        in_flight: Collection[Ticket],
        now: float,
        timeout: float,
        their_tiers: Collection[Tier],
    ) -> Iterator[Ticket]:
        """`their_tiers` are those that other runs serve."""
        campaign, schedule, plans = transaction.campaign, self._schedule, self._plans
        has_critic = self._is_critic or Tier.T3 in their_tiers
        busy = len(in_flight)
        reviews_to_come = sum(ticket.leads_to_review for ticket in in_flight)

        def can_afford(drafts: int, reviews: int) -> bool:
            needed = self._draft.times(drafts).plus(self._review.times(reviews))
            if not self._is_critic:  # Another run's reviews count against the campaign alone.
                return campaign.account.obstacle(needed) is None
            return campaign.obstacle(self._run, needed) is None

        schedule.wake(now)
        would_wait = not busy and (campaign.calls or not schedule.is_empty)
        if would_wait and (spent := campaign.obstacle(self._run, _ANY_CALL)):
            self.obstacle = spent  # No backoff or pause is worth waiting out.
            schedule.clear()
        while tier := schedule.wanted_tier(reviews_to_come, can_afford, has_critic=has_critic):
            if not self._is_critic and tier is Tier.T3:
                break
            if self._health[tier].is_down:
                tier = schedule.least_troubled_tier(tier)
            job = schedule.peek(tier)
            if job is None or (busy and tier is not schedule.tier):
                break
            schedule.tier = tier
            if busy >= self._health[tier].slots(plans[tier].concurrency, now):
                break
            claimed = self._claim(transaction, job, timeout)
            if isinstance(claimed, Ticket):
                yield claimed
                busy += 1
                reviews_to_come += claimed.leads_to_review
            elif claimed and (busy or _others_may_free(claimed, campaign)):
                break  # Calls in flight may yet settle for less than they hold.
            elif claimed:
                self._leave_for_later(campaign, tier, claimed)

    def _claim(
        self, transaction: Transaction, job: Job, timeout: float
    ) -> Ticket | Obstacle | None:
        """None if the job had to be parked."""
        campaign, plan = transaction.campaign, self._plans[job.next_tier]
        if parked := routing.if_exhausted(campaign, job):
            transaction.append(*parked)
            return None
        inputs = campaign.next_inputs(job)
        if inputs.prompt not in self._instructions:
            self._instructions[inputs.prompt] = Instructions.read(
                transaction.content, inputs.prompt
            )
        told = self._instructions[inputs.prompt]
        rendered = render(transaction.content, campaign.jobs, job.kind, inputs, told.prompt)
        size = len(told.prompt.encode()) + len(rendered.message)
        if why := why_too_large(size, plan):
            transaction.append(*routing.park(campaign, job, Failure.INPUT_TOO_LARGE, why))
            return None
        user = rendered.message.decode()
        chars, billable = len(told.prompt) + len(user), size + told.schema_bytes
        spend = needed = spend_for(plan, chars, billable)
        leads_to_review = not job.in_review and campaign.is_gated(job)
        if leads_to_review:
            # The critic reads the same material, and a result in place of the worker's prompt.
            # Another run's critic has a price that this one does not know, so its own stands in.
            critic = self._plans.get(Tier.T3, plan)
            self._draft, self._review = spend, spend_for(critic, chars, billable)
            if self._review_was_unaffordable:
                needed = spend.plus(self._review)
            elif spend.nanousd is not None:  # A draft that could never be reviewed is no use.
                needed = Spend(1, spend.input_chars, max(spend.nanousd, self._review.nanousd or 0))
        if obstacle := campaign.obstacle(self._run, needed):
            return obstacle
        transaction.append(
            JobClaimed(job=job.id, run=self._run, tier=plan.tier),
            CallReserved(
                job=job.id,
                tier=plan.tier,
                model=plan.model,
                max_tokens=plan.max_tokens,
                input_chars=spend.input_chars,
                nanousd=spend.nanousd,
                inputs=inputs,
                request=rendered.commitment,
            ),
        )
        request = Request(
            plan.tier,
            job.kind,
            plan.model,
            told.prompt,
            user,
            told.schema,
            plan.max_tokens,
            timeout,
        )
        call = transaction.events[-1].seq
        return Ticket(call, job.id, request, spend, leads_to_review, rendered.payload)

    def _leave_for_later(self, campaign: Campaign, tier: Tier, obstacle: Obstacle) -> None:
        """A smaller job may still fit, unless even an empty request would not."""
        self.obstacle = obstacle
        self._review_was_unaffordable |= tier is Tier.T3
        if campaign.obstacle(self._run, spend_for(self._plans[tier], 1, 1)):
            self._schedule.drop_tier(tier)
        else:
            self._schedule.pop(tier)


def _others_may_free(obstacle: Obstacle, campaign: Campaign) -> bool:
    is_shared_money = obstacle.cap is Cap.DOLLARS and obstacle.account is campaign.account
    return is_shared_money and bool(campaign.calls)


def spend_for(plan: TierPlan, chars: int, prompt_bytes: int) -> Spend:
    worst = plan.price.worst_case(prompt_bytes, plan.max_tokens) if plan.price else None
    return Spend(1, chars, worst)


def why_too_large(request_bytes: int, plan: TierPlan) -> str | None:
    if request_bytes > MAX_MESSAGE_BYTES:
        return f"the request is {request_bytes:,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"
    tokens = request_bytes // _BYTES_PER_TOKEN
    if plan.context_tokens and tokens > plan.context_tokens:
        return (
            f"the request needs about {tokens:,} tokens, and {plan.model} has a context of "
            f"{plan.context_tokens:,}"
        )
    return None
