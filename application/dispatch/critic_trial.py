"""Put cases to the critic, under limits of their own. Each call is reserved before it is made."""

import random
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...adapters.call_pool import CallPool, Finished
from ...domain.dispatch import endings, replies
from ...domain.dispatch.budget import Account, Spend
from ...domain.dispatch.calibration import Observation
from ...domain.dispatch.calls import CallFailed, Rejected, Reply, Request
from ...domain.dispatch.corpus import Case
from ...domain.dispatch.endings import Stop
from ...domain.dispatch.health import Health, Remedy, Trouble, remedy_for
from ...domain.dispatch.terms import Ending, Failure
from .cases import Instructions
from .claiming import spend_for, why_too_large
from .recording import safe_text
from .tiers import Lane

_FIRST_BACKOFF_SECONDS = 0.5
_POLL_SECONDS = 0.2
_ALL_ASKED = Stop(Ending.DRAINED, "every chosen case was put to the critic")


@dataclass(frozen=True, slots=True)
class TrialProgress:
    observed: int
    cases: int
    note: str | None
    """Why it is waiting, if it is."""


class _Question(NamedTuple):
    case_id: str
    request: Request
    spend: Spend


class Trial:
    """A case gets one answer: a second try after a bad verdict would flatter the critic."""

    def __init__(
        self,
        lane: Lane,
        account: Account,
        pool: CallPool,
        patience: float,
        on_progress: Callable[[TrialProgress], None] | None = None,
    ) -> None:
        self.observations: dict[str, Observation] = {}
        self._lane, self._account, self._pool = lane, account, pool
        self._patience, self._on_progress = patience, on_progress
        self._health = Health(patience, random.random)
        self._waiting: deque[_Question] = deque()
        self._in_flight: dict[int, _Question] = {}
        self._troubles: dict[str, Trouble] = {}
        self._stop: Stop | None = None
        self._interrupts = 0

    def interrupt(self) -> None:
        """The first asks nothing new. The second abandons the calls in flight."""
        self._interrupts += 1
        self._stop = endings.INTERRUPTED
        self._pool.wake()

    def ask(self, cases: Sequence[Case], told: Instructions, timeout: float) -> Stop:
        for case in cases:
            self._queue(case, told, timeout)
        while self._interrupts < 2:
            self._fill()
            if self._on_progress:
                note = self._health.trouble and safe_text(f"retrying after {self._health.trouble}")
                self._on_progress(TrialProgress(len(self.observations), len(cases), note))
            if not self._in_flight and (self._stop or not self._waiting):
                break
            for finished in self._pool.wait(_POLL_SECONDS):
                self._receive(finished)
        return self._stop or _ALL_ASKED

    def _queue(self, case: Case, told: Instructions, timeout: float) -> None:
        plan, message = self._lane.plan, case.critic_message()
        size, user = len(told.prompt.encode()) + len(message), message.decode()
        if why := why_too_large(size, plan):
            self.observations[case.case_id] = f"{Failure.INPUT_TOO_LARGE}: {why}"
            return
        request = Request(
            *(plan.tier, case.kind, plan.model, told.prompt, user, told.schema),
            *(plan.max_tokens, timeout),
        )
        spend = spend_for(plan, len(told.prompt) + len(user), size + told.schema_bytes)
        self._waiting.append(_Question(case.case_id, request, spend))

    def _fill(self) -> None:
        now, account = self._pool.now(), self._account
        slots = self._health.slots(self._lane.plan.concurrency, now)
        while self._waiting and not self._stop and len(self._in_flight) < slots:
            question = self._waiting[0]
            if (trouble := self._troubles.get(question.case_id)) and trouble.not_before > now:
                return
            if cap := account.obstacle(question.spend):
                if not self._in_flight:  # Those may yet settle for less than they hold.
                    self._stop = Stop(Ending.BUDGET, f"calibration {cap} budget reached")
                return
            account.reserve(question.spend)
            self._in_flight[account.calls] = self._waiting.popleft()
            self._pool.launch(account.calls, self._lane.client, question.request)

    def _receive(self, finished: Finished) -> None:
        question, answer = self._in_flight[finished.call], finished.answer
        self._settle(question.spend, answer)
        if isinstance(answer, Reply):
            self._health.answered(answer)
            self.observations[question.case_id] = _verdict(answer)
        else:
            self._failed(question, answer)
        del self._in_flight[finished.call]

    def _settle(self, spend: Spend, answer: Reply | CallFailed) -> None:
        price, held = self._lane.plan.price, spend.nanousd or 0
        if price and (cost := price.settled(answer)) is not None:
            self._account.settle(held, cost)
            if cost > held and self._account.limits.max_nanousd is not None:
                self._stop = self._stop or endings.OVERRUN

    def _failed(self, question: _Question, failed: CallFailed) -> None:
        health, now, case_id = self._health, self._pool.now(), question.case_id
        remedy, words = remedy_for(failed.failure), safe_text(f"{failed.failure}: {failed}")
        trouble = self._troubles.get(case_id) or Trouble(health.answers)
        health.failed(failed, now, len(self._in_flight), trouble.is_suspect(health))
        if remedy is Remedy.BACK_OFF_JOB:
            self._troubles[case_id] = trouble
            trouble.add_failure(health, now, _FIRST_BACKOFF_SECONDS, random.random)
        if remedy is Remedy.PARK or trouble.is_lasting:
            self.observations[case_id] = words
        else:
            self._waiting.append(question)
        if health.halt:
            self._halt(health.halt)
        elif (failed.retry_after or 0) > self._patience:
            self._halt(f"told to wait {failed.retry_after:.0f} s, beyond --patience, by {words}")

    def _halt(self, why: str) -> None:
        halted = Stop(Ending.HALTED, safe_text(f"halted: {self._lane.plan.model}: {why}"))
        self._stop = self._stop or halted


def _verdict(reply: Reply) -> Observation:
    rejection = replies.screen(reply)[1]
    if rejection is None:
        try:
            return replies.read_verdict(reply.text).verdict
        except Rejected as rejected:
            rejection = rejected
    return safe_text(f"{rejection.defect}: {rejection}")
