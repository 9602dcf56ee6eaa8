"""What a rotation and a restore share: the signatures that pass a ledger to a new key."""

from base64 import b64encode
from typing import TypedDict

from ...domain.ledger.note import Signer
from ...domain.ledger.succession import handover_text
from ...projections.state import LedgerState


class Handover(TypedDict):
    key: str
    root: str
    signature: str
    endorsement: str | None


def handover(state: LedgerState, old: Signer | None, new: Signer) -> Handover:
    """The fields of a key change that is to be the very next event."""
    tree = state.chain.tree
    text = handover_text(state.custody.keys.key, new.key, tree.size, tree.root())

    def signed(signer: Signer) -> str:
        return b64encode(signer.private.sign(text)).decode()

    return Handover(
        key=str(new.key),
        root=tree.root().hex(),
        signature=signed(new),
        endorsement=signed(old) if old else None,
    )
