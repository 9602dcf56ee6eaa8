"""What a sentence about an event is made from, and what it gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ...domain.dispatch.policy import Policy
from ...domain.ledger.events import Event
from ...domain.loop.events import LoopStarted


class Tone(StrEnum):
    ROUTINE = "routine"
    """Bookkeeping that the next event makes plain, so a story may pass over it."""
    PLAIN = "plain"
    MILESTONE = "milestone"
    GOOD = "good"
    SETBACK = "setback"
    BAD = "bad"


@dataclass(slots=True)
class Scene:
    """What earlier events have established."""

    policy: Policy = field(default_factory=Policy)
    refs: dict[int, str | None] = field(default_factory=dict)
    loops: dict[str, LoopStarted] = field(default_factory=dict)
    previous: Event | None = None

    def name(self, job_id: int) -> str:
        return self.refs.get(job_id) or f"job {job_id}"


Said = tuple[Tone, str]
Sentences = dict[type, Callable[[Any, Scene], Said]]
