"""One lineage's whole story. Dollars are exact decimal strings."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ...domain.dispatch.budget import Account, Limits, Spend
from ...domain.dispatch.events import CallFinished, CallReserved
from ...domain.dispatch.terms import Status
from ...domain.jsontext import JsonObject
from ...domain.ledger.events import Event
from ...domain.money import to_dollars
from .quotes import Claim
from .timeline import Entry


class Absence(StrEnum):
    """Why some content cannot be shown."""

    REDACTED = "redacted"
    DAMAGED = "damaged"


@dataclass(frozen=True)
class SentRequest:
    """Rendered again from its inputs, and found to match its reservation's commitment."""

    model: str
    tier: str
    max_tokens: int
    prompt_hash: str
    system: str
    user: str


@dataclass(slots=True)
class Step(Entry):
    request: SentRequest | None = None
    reply: str | None = None
    """The raw reply, or the text of the error."""
    notes: tuple[str, ...] = ()
    """The critic's issues, what the next attempt was told, or a person's note."""
    absent: Absence | None = None


@dataclass(frozen=True)
class Cost:
    calls: int
    input_tokens: int
    output_tokens: int
    usd_spent: str
    usd_held: str
    unpriced_calls: int


@dataclass(frozen=True)
class Generation:
    job_id: int
    generation: int
    status: Status
    steps: list[Step]
    result: Any
    """Approved for use only when `status` is `committed`."""
    verdict: JsonObject | None
    diff: list[str]
    """How its inputs and result differ from the last generation that had a result."""
    cost: Cost


@dataclass(frozen=True)
class Relative:
    job_id: int
    ref: str | None
    status: Status


@dataclass(frozen=True)
class Source:
    source_id: str
    url: str


@dataclass(frozen=True)
class Story:
    """The fields before `generations` are those of the newest one."""

    job_id: int
    ref: str | None
    kind: str
    status: Status
    reviewed: bool
    why: str
    task: str | None
    absent: Absence | None
    """Set when its payload or result cannot be shown."""
    sources: list[Source]
    depends_on: list[Relative]
    claims: list[Claim]
    generations: list[Generation]
    cost: Cost


def cost_of(events: Iterable[Event]) -> Cost:
    account, held = Account(Limits()), {}
    input_tokens = output_tokens = 0
    for event in events:
        if isinstance(event, CallReserved):
            account.reserve(Spend(1, event.input_chars, event.nanousd))
            held[event.seq] = event.nanousd or 0
        elif isinstance(event, CallFinished):
            input_tokens += event.input_tokens or 0
            output_tokens += event.output_tokens or 0
            if event.nanousd is not None:
                account.settle(held.get(event.call, 0), event.nanousd)
    dollars = to_dollars(account.spent_nanousd), to_dollars(account.held_nanousd)
    return Cost(account.calls, input_tokens, output_tokens, *dollars, account.unpriced_calls)
