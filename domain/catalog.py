"""Every type of event. Each is found by the stable name in its `type`, never by a class path."""

from collections.abc import Callable

from msgspec.json import Decoder

from .dispatch.events import DispatchEvent
from .dispatch.terms import REASONS, Reason
from .ledger.events import Event, LedgerEvent
from .loop.events import LoopEvent

AnyEvent = LedgerEvent | DispatchEvent | LoopEvent


def _reason(_: type, name: str) -> Reason:
    if name not in REASONS:
        raise ValueError("Unknown reason")
    return REASONS[name]


decode: Callable[[bytes], Event] = Decoder(AnyEvent, dec_hook=_reason).decode
"""Raises one of `encoding.UNREADABLE`."""
