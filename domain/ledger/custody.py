"""The fold of the events about the ledger itself."""

from collections.abc import Callable
from typing import Any

from .events import LedgerCreated
from .genesis import FORMAT
from .violations import IllegalEvent


class Custody:
    def __init__(self) -> None:
        self.origin: str | None = None

    def create(self, event: LedgerCreated) -> None:
        if (event.seq, event.format) != (0, FORMAT):
            raise IllegalEvent("genesis", f"only event 0 creates a ledger, in format {FORMAT}")
        self.origin = event.origin


CUSTODY_TRANSITIONS: dict[type, Callable[[Custody, Any], None]] = {LedgerCreated: Custody.create}
