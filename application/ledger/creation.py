"""Bring a ledger into being: whole, with its first events, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...adapters.store.event_log import EventLog
from ...domain.errors import InputError
from ...domain.ledger.events import LedgerCreated
from ...domain.ledger.genesis import FORMAT
from ...domain.ledger.note import is_key_name
from ...projections.state import LedgerState
from .transaction import Transaction
from .writer import os_errors_named

if TYPE_CHECKING:
    from .handle import Ledger


@contextmanager
def first_transaction(ledger: "Ledger", origin: str | None) -> Iterator[Transaction | None]:
    """Yields None if the ledger has come to exist meanwhile."""
    if origin is None:
        origin = f"ralph/{os.urandom(8).hex()}"
    if not is_key_name(origin):
        raise InputError(
            "an origin is 1 to 200 characters with no space or plus sign, like example.org/research"
        )
    with os_errors_named():
        with ledger.store.creating() as draft:
            if draft is None:
                yield None
                return
            signer = ledger.keyring.new_signer(origin)
            transaction = Transaction(LedgerState(), None, ledger.actor)
            transaction.append(LedgerCreated(format=FORMAT, origin=origin, key=str(signer.key)))
            yield transaction
            ledger.keyring.keep(signer)
            log = EventLog(draft)
            try:
                with log.locked():
                    log.create_tables()
                    head = transaction.save(log, signer)
            finally:
                log.release()
            ledger.keyring.record_path(origin, ledger.path)
        ledger.keyring.advance(head)
