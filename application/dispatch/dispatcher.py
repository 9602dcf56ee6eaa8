"""The dispatcher's one loop.

Wait until a call finishes or a timer fires. Then, in one transaction, record every finished call
and claim and reserve for every free slot. Only after that commit, launch the new calls.

A write that fails may still have been committed. So what it held is kept, and the next one asks
the ledger: an outcome is recorded, and a call is launched, only while its reservation is open.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...adapters.call_pool import CallPool, Finished
from ...adapters.store.store import Lease
from ...domain.dispatch import endings
from ...domain.dispatch.budget import Account
from ...domain.dispatch.calls import Reply
from ...domain.dispatch.campaign import Campaign
from ...domain.dispatch.endings import Stop
from ...domain.dispatch.events import RunDeclaredDead
from ...domain.dispatch.health import Health, Jitter, Remedy, remedy_for
from ...domain.dispatch.schedule import Schedule
from ...domain.dispatch.terms import Ending, Tier
from ...domain.errors import StorageError, VerificationError
from ..anchoring.delivery import Anchoring
from ..ledger.transaction import Transaction
from ..ledger.writer import Writer
from .claiming import Claimer, Ticket
from .recording import CallReport, Returned, record, safe_text
from .tiers import Lane

# How soon a stop file, or another process's write, is noticed.
_POLL_SECONDS = 0.2
_WRITE_RETRY_SECONDS = 2.0
_PUBLISH_SECONDS = 3.0


@dataclass(frozen=True)
class Timing:
    max_wall_seconds: float
    timeout: float
    patience: float
    follow: bool


@dataclass(frozen=True, slots=True)
class Progress:
    status_counts: dict[str, int]
    in_flight: int
    tier: Tier
    used: Account
    """By this run."""
    note: str | None
    """Why the run is waiting or winding down, if it is."""
    calls: Sequence[CallReport]
    """Those recorded since the last report."""


class Dispatcher:
    def __init__(
        self,
        run: str,
        used: Account,
        writer: Writer,
        lanes: Mapping[Tier, Lane],
        timing: Timing,
        pool: CallPool,
        lease: Lease,
        anchoring: Anchoring,
        on_progress: Callable[[Progress], None] | None,
    ) -> None:
        self.fault: Exception | None = None
        """What to raise once the calls in flight have been recorded."""
        self.used = used
        self.refused_calls: int | None = None
        """Once it is declared dead: how many outcomes came too late."""
        self.run, self._writer, self._lanes, self._timing = run, writer, lanes, timing
        self._pool, self._lease, self._on_progress = pool, lease, on_progress
        self._health = _health_by_tier(lanes, timing.patience, random.random)
        plans = {tier: lane.plan for tier, lane in lanes.items()}
        batch = max(32, 8 * max(plan.concurrency for plan in plans.values()))
        self._schedule = Schedule(plans, batch, random.random, endless=timing.follow)
        self._claimer = Claimer(run, plans, self._health, self._schedule)
        self._anchoring = anchoring
        self._campaign = Campaign()
        self._budget = self._campaign.budget
        self._reserved: list[Ticket] = []
        self._in_flight: dict[int, Ticket] = {}
        self._returned: list[Returned] = []
        self._stop: Stop | None = None
        self.interrupts = 0
        self._deadline = pool.now() + timing.max_wall_seconds
        self._published = pool.now()
        self._unwritable_since: float | None = None

    def interrupt(self) -> None:
        """The first claims nothing new. The second abandons the calls in flight."""
        self.interrupts += 1
        self._pool.wake()

    def drain(self) -> Stop:
        try:
            while True:
                self._turn()
                if self.interrupts > 1:
                    return endings.INTERRUPTED
                if not (self._in_flight or self._returned) and (stop := self._reason_to_end()):
                    return stop
                for finished in self._pool.wait(self._seconds_to_wait()):
                    self._receive(finished)
        finally:
            self._campaign.on_ready = None

    def conclude[T](self, write: Callable[[Transaction], T]) -> T:
        """The run's last write, tried again like any other."""
        while True:
            try:
                with self._writer.transaction(f"run:{self.run}") as transaction:
                    return write(transaction)
            except StorageError as error:
                if self.interrupts > 1:
                    raise
                self._bear_with(error)
                self._pool.wait(_WRITE_RETRY_SECONDS)

    def _turn(self) -> None:
        try:
            with self._writer.transaction(f"run:{self.run}") as transaction:
                self._take_stock(transaction)
                reports = self._record(transaction)
                self._anchoring.record(transaction)
                self._reserved += self._claim(transaction)
        except StorageError as error:
            self._bear_with(error)
            return
        self._unwritable_since = None
        self._returned.clear()
        for ticket in self._reserved:
            self._in_flight[ticket.call] = ticket
            self._pool.launch(ticket.call, self._lanes[ticket.request.tier].client, ticket.request)
        self._reserved.clear()
        if self._pool.now() - self._published >= _PUBLISH_SECONDS:
            self._published = self._pool.now()
            with suppress(StorageError):  # It is tried again, and the run's last one must succeed.
                self._writer.publish()
        self._report(reports, self._note())

    def _take_stock(self, transaction: Transaction) -> None:
        # A failed write makes the writer reload, and a person may change the caps at any time.
        campaign = transaction.campaign
        if campaign is not self._campaign or campaign.budget is not self._budget:
            self._campaign, self._budget = campaign, campaign.budget
            self._claimer.reconsider(campaign)
        if self._reserved:
            self._reserved = [ticket for ticket in self._reserved if self._is_open(ticket)]
        if self.run in campaign.runs:
            self.used = campaign.runs[self.run]
        elif self.refused_calls is None:
            self.refused_calls = len(self._in_flight) + len(self._returned)
            self._stop = self._stop or endings.DECLARED_DEAD
        if len(campaign.runs) > 1:
            dead = self._lease.dead_among(campaign.runs)
            transaction.append(*(RunDeclaredDead(run=run) for run in dead))

    def _is_open(self, ticket: Ticket) -> bool:
        """If its write was lost, another run may have reserved a call under the same number."""
        call = self._campaign.calls.get(ticket.call)
        return call is not None and call.run == self.run

    def _record(self, transaction: Transaction) -> list[CallReport]:
        reports = [
            record(transaction, returned, self._lanes[returned.ticket.request.tier].plan)
            for returned in self._returned
            if self._is_open(returned.ticket)
        ]
        if any(report.overran for report in reports) and self._campaign.caps_dollars(self.run):
            self._stop = self._stop or endings.OVERRUN
        return reports

    def _claim(self, transaction: Transaction) -> list[Ticket]:
        now = self._pool.now()
        if self._anchoring.fault:
            self._halt(self._anchoring.fault)
        elif self.interrupts:
            self._stop = endings.INTERRUPTED
        elif self._stop is None and self._lease.stop_is_signalled():
            self._stop = endings.STOP_FILE
        if self._stop or self._deadline - now < endings.MIN_CALL_SECONDS:
            return []
        tickets: list[Ticket] = []
        timeout = min(self._timing.timeout, self._deadline - now)
        out, theirs = [*self._in_flight.values(), *self._reserved], self._lease.tiers_of_others()
        try:
            tickets.extend(self._claimer.fill(transaction, out, now, timeout, theirs))
        except VerificationError as altered:
            self._halt(altered)
        return tickets

    def _receive(self, finished: Finished) -> None:
        ticket, answer, now = self._in_flight[finished.call], finished.answer, self._pool.now()
        health, plan = self._health[ticket.request.tier], self._lanes[ticket.request.tier].plan
        if isinstance(answer, Reply):
            health.answered(answer)
            self._schedule.forgive(ticket.job)
        else:
            suspect = self._schedule.is_suspect(ticket.job, health)
            health.failed(answer, now, len(self._in_flight), suspect)
            if remedy_for(answer.failure) is Remedy.BACK_OFF_JOB:
                self._schedule.back_off(ticket.job, health, now)
        if health.halt and self._stop is None:
            self._stop = Stop(Ending.HALTED, safe_text(f"halted: {plan.model}: {health.halt}"))
        del self._in_flight[finished.call]
        self._returned.append(Returned(ticket, answer, finished.seconds, bool(health.halt)))

    def _bear_with(self, error: StorageError) -> None:
        """Hold the paid replies and write again, until patience runs out."""
        now = self._pool.now()
        if self._unwritable_since is None:
            self._unwritable_since = now
        given_up = (self.interrupts or self._lease.stop_is_signalled()) and not (
            self._in_flight or self._returned
        )
        if given_up or now - self._unwritable_since >= self._timing.patience:
            raise error
        self._report([], f"cannot write, trying again: {error}")

    def _halt(self, fault: Exception) -> None:
        self.fault = self.fault or fault
        self._stop = Stop(Ending.HALTED, safe_text(f"halted: {fault}"))

    def _reason_to_end(self) -> Stop | None:
        if self._unwritable_since is not None:
            return None
        if self._stop:
            return self._stop
        now = self._pool.now()
        if self._schedule.is_empty:
            if self._claimer.obstacle:
                return endings.out_of_budget(self._claimer.obstacle, self._campaign)
            if not (self._timing.follow or self._awaits_other_runs()):
                left = self._schedule.deferred, self._schedule.left_to_other_tiers
                return endings.drained(self._campaign, *left)
        next_call = max(now, self._health[self._schedule.tier].paused_until)
        return endings.out_of_time(self._deadline - now, self._deadline - next_call)

    def _awaits_other_runs(self) -> bool:
        return self._schedule.awaits_other_runs(self._campaign, self._lease.tiers_of_others())

    def _seconds_to_wait(self) -> float:
        if self._unwritable_since is not None:
            return _WRITE_RETRY_SECONDS
        now = self._pool.now()
        timers = (self._schedule.next_wake, self._health[self._schedule.tier].paused_until)
        return min([_POLL_SECONDS, *(timer - now for timer in timers if timer and timer > now)])

    def _note(self) -> str | None:
        if self._stop:
            waiting = "finishing the calls in flight; two Ctrl-Cs in all abandon them"
            return waiting if self._in_flight else None
        trouble = self._health[self._schedule.tier].trouble
        if not (trouble or self._in_flight or self._timing.follow) and self._schedule.is_empty:
            return "waiting for the work of other runs" if self._awaits_other_runs() else None
        return trouble and safe_text(f"retrying after {trouble}")

    def _report(self, calls: list[CallReport], note: str | None) -> None:
        used = self._campaign.runs.get(self.run)
        if self._on_progress and used and not self.fault:
            counts, tier = self._campaign.status_counts(), self._schedule.tier
            try:
                self._on_progress(Progress(counts, len(self._in_flight), tier, used, note, calls))
            except Exception as error:  # A broken display must not cost the replies in flight.
                self._halt(error)


def _health_by_tier(
    lanes: Mapping[Tier, Lane], patience: float, jitter: Jitter
) -> dict[Tier, Health]:
    shared: dict[tuple[int, str], Health] = {}
    return {
        tier: shared.setdefault((id(lane.client), lane.plan.model), Health(patience, jitter))
        for tier, lane in lanes.items()
    }
