"""Every type of event. Each is found by the stable name in its `type`, never by a class path."""

from collections.abc import Callable
from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from .dispatch.events import DispatchEvent
from .ledger.events import Event, LedgerEvent
from .loop.events import LoopEvent

AnyEvent = LedgerEvent | DispatchEvent | LoopEvent


@cache
def decoder() -> Callable[[bytes], Event]:
    adapter: TypeAdapter[Event] = TypeAdapter(Annotated[AnyEvent, Field(discriminator="type")])
    return adapter.validator.validate_json
