"""What an endpoint's failures mean for the run: wait, slow down, probe, or halt."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from .calls import CallFailed, Reply
from .terms import Failure

FAILURES_UNTIL_DOWN = 4
STRIKES_UNTIL_LASTING = 3
REFUSALS_UNTIL_HALT = 3
BLANK_REPLIES_UNTIL_HALT = 9
MAX_BACKOFF_SECONDS = 60.0

Jitter = Callable[[], float]
"""Gives a number from 0 to 1."""


class Remedy(Enum):
    HALT = auto()
    PAUSE_ENDPOINT = auto()
    BACK_OFF_JOB = auto()
    PARK = auto()


_FAILURES = {
    Remedy.HALT: (Failure.BAD_KEY, Failure.NO_CREDIT, Failure.UNKNOWN_MODEL, Failure.BAD_ENDPOINT),
    Remedy.PAUSE_ENDPOINT: (Failure.RATE_LIMITED, Failure.OVERLOADED),
    Remedy.BACK_OFF_JOB: (
        Failure.TIMEOUT,
        Failure.CONNECTION_ERROR,
        Failure.SERVER_ERROR,
        Failure.CLIENT_ERROR,
    ),
    Remedy.PARK: (
        Failure.REQUEST_REFUSED,
        Failure.INPUT_TOO_LARGE,
        Failure.MODEL_REFUSED,
        Failure.PROMPT_TRUNCATED,
    ),
}
_REMEDIES = {failure: remedy for remedy, failures in _FAILURES.items() for failure in failures}


def remedy_for(failure: Failure) -> Remedy:
    return _REMEDIES[failure]


def backoff_ceiling(first: float, failures: int) -> float:
    return min(first * 2.0 ** min(failures - 1, 16), MAX_BACKOFF_SECONDS)


class Health:
    """One model at one endpoint, during one run. Times are monotonic seconds."""

    def __init__(self, patience: float, jitter: Jitter) -> None:
        self.answers = 0
        self.paused_until = 0.0
        self.trouble: str | None = None
        """The last failure in words, until the endpoint answers again."""
        self.halt: str | None = None
        self._patience = patience
        self._jitter = jitter
        self._window = float("inf")
        self._failures_in_a_row = 0
        self._failing_since = 0.0
        self._pauses = self._blank_replies = 0
        self._refusals: list[Failure] = []

    @property
    def is_down(self) -> bool:
        return self._failures_in_a_row >= FAILURES_UNTIL_DOWN

    def slots(self, concurrency: int, now: float) -> int:
        """How many calls may be in flight. Until it has answered, a mistake costs one call."""
        if now < self.paused_until:
            return 0
        if self.is_down or not self.answers:
            return 1
        return int(min(self._window, concurrency))

    def answered(self, reply: Reply) -> None:
        self._blank_replies = 0 if reply.text.strip() else self._blank_replies + 1
        if self._blank_replies >= BLANK_REPLIES_UNTIL_HALT:
            self.halt = f"{self._blank_replies} replies in a row had no text. {reply.detail}"
        self.answers += 1
        self._window += 1 / self._window
        self._refusals.clear()
        self._is_up()

    def failed(self, failed: CallFailed, now: float, in_flight: int, job_is_suspect: bool) -> None:
        """A suspect job has failed before while others were answered, so it proves no outage."""
        remedy = remedy_for(failed.failure)
        words = f"{failed.failure}: {failed}"
        # A user's client that has never worked has a bug, which waiting will not mend.
        if remedy is Remedy.HALT or (failed.failure is Failure.CLIENT_ERROR and not self.answers):
            self.halt = words
        elif remedy is Remedy.PARK:
            self._refused(failed.failure, words)
        else:
            self.trouble = words
            limited = remedy is Remedy.PAUSE_ENDPOINT
            if limited and now >= self.paused_until:
                self._window = max(min(self._window, in_flight) / 2, 1)
            if limited or self.is_down or not job_is_suspect:
                self._count_failure(now)
            if limited or self.is_down or failed.retry_after:
                self._pause(now, failed.retry_after or 0.0)
                self.trouble = f"{words} (next call in {self.paused_until - now:.0f} s)"

    def _refused(self, failure: Failure, words: str) -> None:
        self._is_up()
        if failure not in self._refusals:
            self._refusals.clear()
        self._refusals.append(failure)
        if len(self._refusals) >= REFUSALS_UNTIL_HALT:
            self.halt = (
                f"several jobs in a row met the same refusal, {words} "
                f"(`ralph review retry --reason {failure}` frees those that it parked)"
            )

    def _count_failure(self, now: float) -> None:
        if not self._failures_in_a_row:
            self._failing_since = now
        self._failures_in_a_row += 1
        if self.is_down and now - self._failing_since >= self._patience:
            seconds = now - self._failing_since
            self.halt = f"the endpoint has been down for {seconds:.0f} s, {self.trouble}"

    def _pause(self, now: float, retry_after: float) -> None:
        # Calls that were already in flight fail together. Only a fresh one lengthens the wait.
        if now >= self.paused_until and (self.is_down or not retry_after):
            self._pauses += 1
            wait = backoff_ceiling(1.0, self._pauses) * (1 + self._jitter()) / 2
            self.paused_until = now + wait
            if self.is_down:
                self.paused_until = min(self.paused_until, self._failing_since + self._patience)
        self.paused_until = max(self.paused_until, now + retry_after)

    def _is_up(self) -> None:
        self._failures_in_a_row = self._pauses = 0
        self.trouble = None


@dataclass(slots=True)
class Trouble:
    """The failures of one piece of work: a job in a run, or a case in a calibration."""

    answers_at_first_failure: int
    failures: int = 0
    strikes: int = 0
    """The failures that did not fall in an outage."""
    not_before: float = 0.0

    @property
    def is_lasting(self) -> bool:
        return self.strikes >= STRIKES_UNTIL_LASTING

    def is_suspect(self, health: Health) -> bool:
        return health.answers > self.answers_at_first_failure

    def add_failure(self, health: Health, now: float, first_wait: float, jitter: Jitter) -> None:
        """Backs off with full jitter. An outage counts against no work."""
        self.failures += 1
        if not health.is_down:
            self.strikes += 1
            self.not_before = now + jitter() * backoff_ceiling(first_wait, self.strikes)
