"""Bring a ledger into being: whole, with its first events, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...adapters.store.event_log import EventLog
from ...adapters.store.store import Store
from ...domain.errors import InputError
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.events import LedgerCreated
from ...domain.ledger.genesis import FORMAT
from ...domain.ledger.note import Signer, is_key_name
from ...projections.state import LedgerState
from .transaction import Transaction
from .writer import os_errors_named, publish, record_place

if TYPE_CHECKING:
    from .handle import Ledger


@contextmanager
def first_transaction(ledger: Ledger, origin: str | None) -> Iterator[Transaction | None]:
    """Yields None if the ledger has come to exist meanwhile."""
    if origin is None:
        origin = f"ralph/{os.urandom(8).hex()}"
    check_origin(origin)
    with os_errors_named():
        with ledger.store.creating() as draft:
            if draft is None:
                yield None
                return
            former = ledger.keyring.lost_from(str(ledger.store))
            signer = ledger.keyring.new_signer(origin)
            transaction = Transaction(LedgerState(), None, ledger.actor)
            transaction.append(LedgerCreated(format=FORMAT, origin=origin, key=str(signer.key)))
            yield transaction
            # No later write would go to the folder of an origin that a crash left unused.
            with ledger.store.copying_to(ledger.keyring.folder(origin)):
                ledger.keyring.keep(signer)
                head = save_draft(ledger, draft, transaction, signer)
        publish(ledger.keyring, head)
    if former:
        ledger.warn(
            f"the ledger {former} was at {ledger.store}, and this new one knows nothing of its "
            "work or spend; to go on from a backup of it, move this one away and use "
            "`ralph restore`"
        )


def check_origin(origin: str) -> None:
    if not is_key_name(origin):
        raise InputError(
            "an origin is 1 to 200 characters with no space or plus sign, like example.org/research"
        )


def save_draft(
    ledger: Ledger, draft: Store, transaction: Transaction, signer: Signer
) -> Checkpoint:
    """Write to the draft that is about to become the ledger, whose key is already kept."""
    log = EventLog(draft)
    try:
        with log.locked():
            if transaction.events[0].seq == 0:
                log.create_tables()
            head = transaction.save(log, signer)
    finally:
        log.release()
    record_place(ledger, signer.key.name, draft.identity())
    return head
