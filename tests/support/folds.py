"""Histories that go through the fold alone, with no store."""

from ralph.domain.ledger.events import WithContent
from ralph.domain.ledger.values import Value
from ralph.projections.state import LedgerState

DIGEST = "c" * 64
AT = "2027-01-01T00:00:00Z"


def but(record, **changes):
    return record.but(**changes) if isinstance(record, Value) else record.model_copy(update=changes)


def bare(event):
    return but(event, content=None)


def fold(*events, state=None):
    """A function in place of an event is given the state, and returns the event."""
    state = state or LedgerState()
    for event in events:
        if callable(event):
            event = event(state)
        if isinstance(event, WithContent):
            event = but(event.event, content=DIGEST)
        state.apply(state.chain.seal(event, event.at or AT, "test", event.content))
    return state
