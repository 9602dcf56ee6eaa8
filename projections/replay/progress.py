"""Spend and outcomes as they built up, in few enough samples to draw."""

from collections import Counter
from collections.abc import Iterable, Iterator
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


def samples(events: Iterable[Event], count: int) -> Iterator[Sample]:
    """From the first call on. `count` is how many events there are."""
    stride = count // SAMPLES + 1
    statuses: dict[int, Status] = {}
    census: Counter[Status | None] = Counter()
    calls = spent = working_ms = 0
    clock = ""
    for event in events:
        first = False
        if isinstance(event, CallReserved):
            first, calls = not calls, calls + 1
        elif isinstance(event, CallFinished):
            spent += event.nanousd or 0
        elif isinstance(event, JobEvent) and (status := STATUS_AFTER.get(type(event))):
            census[statuses.get(event.job)] -= 1
            census[status] += 1
            statuses[event.job] = status
        if calls and event.at != clock:
            working_ms += _worked(clock, event.at)
            clock = event.at
        if first or (calls and (count - 1 - event.seq) % stride == 0):
            outcomes = census[Status.COMMITTED], census[Status.NEEDS_HUMAN]
            yield Sample(event.at, working_ms, calls, spent, *outcomes)


def _worked(earlier: str, later: str) -> int:
    """Time is only a claim, so one that runs backwards or is no date counts for nothing."""
    try:
        pause = datetime.fromisoformat(later) - datetime.fromisoformat(earlier)
    except ValueError:
        return 0
    milliseconds = round(pause.total_seconds() * 1000)
    return milliseconds if 0 < milliseconds <= IDLE_MS else 0
