"""Every type of event. Each is found by the stable name in its `type`, never by a class path."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, get_args

from pydantic import Field, TypeAdapter, ValidationError

from .dispatch.events import DispatchEvent
from .ledger.events import Event, LedgerEvent
from .loop.events import LoopEvent

AnyEvent = LedgerEvent | DispatchEvent | LoopEvent

_BY_NAME = {kind.model_fields["type"].default.encode(): kind for kind in get_args(AnyEvent)}


def decode(data: bytes) -> Event:
    """Raises `ValidationError`.

    Going straight to the class that the bytes seem to name is a third quicker than asking the
    union, and builds no validator that the ledger does not need. The class checks the guess.
    """
    start = data.rfind(b'"type":"') + 8
    if kind := _BY_NAME.get(data[start : data.find(b'"', start)]):
        try:
            event: Event = kind.__pydantic_validator__.validate_json(data)
            return event
        except ValidationError:
            pass
    return _any_event()(data)


@cache
def _any_event() -> Callable[[bytes], Event]:
    adapter: TypeAdapter[Event] = TypeAdapter(Annotated[AnyEvent, Field(discriminator="type")])
    return adapter.validator.validate_json
