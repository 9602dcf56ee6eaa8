"""Spend and outcomes as they built up, in few enough samples to draw."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from ...domain.dispatch.events import CallFinished, CallReserved, JobEvent
from ...domain.dispatch.terms import Status
from ...domain.ledger.events import Event
from .trail import STATUS_AFTER

SAMPLES = 400
# A night between two runs would flatten both, so a longer pause than this takes up no room.
IDLE_MS = 600_000


@dataclass(frozen=True)
class Sample:
    at: str
    working_ms: int
    calls: int
    spent_nanousd: int
    committed: int
    needs_human: int


class Progress:
    """From the first call to the last event about a job. `count` is how many events there are."""

    def __init__(self, events: Iterable[Event], count: int) -> None:
        self.samples: list[Sample] = []
        self.calls_by_model: Counter[str] = Counter()
        self._statuses: dict[int, Status] = {}
        self._census: Counter[Status | None] = Counter()
        self._spent = self._working_ms = 0
        self._clock = ""
        stride = count // SAMPLES + 1
        for number, event in enumerate(each for each in events if isinstance(each, JobEvent)):
            self._count(event)
            if self.calls_by_model and (number % stride == 0 or not self.samples):
                self._sample()
        if self.samples:
            self._sample()

    def _count(self, event: JobEvent) -> None:
        if isinstance(event, CallReserved):
            self.calls_by_model[event.model] += 1
        elif isinstance(event, CallFinished):
            self._spent += event.nanousd or 0
        elif status := STATUS_AFTER.get(type(event)):
            self._census[self._statuses.get(event.job)] -= 1
            self._census[status] += 1
            self._statuses[event.job] = status
        if self.calls_by_model and event.at != self._clock:
            self._working_ms += _worked(self._clock, event.at)
            self._clock = event.at

    def _sample(self) -> None:
        used = self.calls_by_model.total(), self._spent
        outcomes = self._census[Status.COMMITTED], self._census[Status.NEEDS_HUMAN]
        self.samples.append(Sample(self._clock, self._working_ms, *used, *outcomes))


def _worked(earlier: str, later: str) -> int:
    """Time is only a claim, so one that runs backwards or is no date counts for nothing."""
    try:
        pause = datetime.fromisoformat(later) - datetime.fromisoformat(earlier)
    except ValueError:
        return 0
    milliseconds = round(pause.total_seconds() * 1000)
    return milliseconds if 0 < milliseconds <= IDLE_MS else 0
