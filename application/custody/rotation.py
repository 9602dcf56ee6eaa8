"""Change the signing key. A crash at any step leaves a ledger whose key is on disk."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ...adapters.keyring import KEY_VARIABLE, fresh_signer
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.events import KeyRotated
from ..ledger.handle import Ledger
from .handover import handover


@dataclass(frozen=True)
class Rotation:
    origin: str
    vkey: str
    private_key_file: Path
    old_vkey: str
    old_final_checkpoint: Path
    """The last head that the old key signed. After a theft, a trust file ends the key there."""


def rotate_key(ledger: Ledger) -> Rotation:
    """A run on this host finds the new key at its next write. One on another host could not."""
    keyring, store = ledger.keyring, ledger.store
    with (
        store.run_lock() if store.is_shared else nullcontext(),
        ledger.transaction() as transaction,
    ):
        state = transaction.state
        old, tree = keyring.signer(state.custody.keys.key), state.chain.tree
        new = fresh_signer(old.key.name)
        keyring.keep(new)
        final = keyring.keep_final(old.key, Checkpoint.sign(tree.size, tree.root(), old))
        transaction.append(KeyRotated(**handover(state, old, new)))
    file = keyring.key_file(new.key)
    warn_of_stale_variable(ledger, file)
    return Rotation(new.key.name, str(new.key), file, str(old.key), final)


def warn_of_stale_variable(ledger: Ledger, file: Path) -> None:
    """For a new key that is only in `file`, which a container may not keep."""
    if ledger.store.is_shared:
        ledger.warn(f"every host needs the new key; set {KEY_VARIABLE} to what is in {file}")
    elif os.environ.get(KEY_VARIABLE):
        ledger.warn(f"{KEY_VARIABLE} no longer holds the ledger's key; set it to what is in {file}")
