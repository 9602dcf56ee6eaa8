"""Whose export it is. The rules, in the order that they are checked:

1. Event 0 and each key change are in the checkpoint's tree, and lead to the key that signed it.
2. That key signed the envelope, and has not been ended.
3. The losses that the envelope states are those that the key changes disclose.
4. Each receipt is in the tree, and is for a checkpoint that this one extends.

`ledger.trust` decides whether the key is trusted, and `ledger.receipts` what a receipt proves.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..ledger.checkpoint import Checkpoint
from ..ledger.events import AnchorReceived
from ..ledger.merkle import verify_consistency
from ..ledger.note import VerifierKey, decode_base64
from ..ledger.receipts import Receipt, check_receipt
from ..ledger.succession import Succession
from ..ledger.trust import Trust, check_checkpoint
from ..ledger.violations import Violation
from .dsse import Envelope
from .proof import Unproven, read_exhibits
from .statement import Predicate


@dataclass(frozen=True)
class Signed:
    checkpoint: Checkpoint
    key: VerifierKey
    doubts: list[str]
    """Why the key cannot be taken to be the one that the verifier trusts."""


@dataclass(frozen=True)
class Anchoring:
    kind: str
    anchor: str
    events: int
    confirmed_at: datetime | None
    """None unless the receipt is that of a witness or an authority that the verifier trusts."""


def check_signer(envelope: Envelope, predicate: Predicate, trust: Trust) -> Signed:
    checkpoint = Checkpoint.parse(predicate.checkpoint.encode())
    found: list[Violation] = []
    exhibits = read_exhibits(predicate.custody, checkpoint)
    keys = Succession.read((exhibit.data for exhibit in exhibits), found.append)
    check_checkpoint(checkpoint, keys, trust, found.append)
    if fault := next((each for each in found if each.rule != "untrusted_key"), None):
        raise Unproven(f"its checkpoint does not verify: {fault}")
    if not envelope.is_signed_by(keys.key):
        raise Unproven("it was changed, or is not signed by the key that signed its checkpoint")
    if trust.ends_of(keys.key):
        raise Unproven(f"it is signed by {keys.key}, which was ended; ask for a new export")
    if predicate.lost_events != keys.lost_events:
        raise Unproven(f"it misstates the loss of {keys.lost_events:,} events in a restore")
    return Signed(checkpoint, keys.key, [each.detail for each in found])


def check_anchor(written: Any, checkpoint: Checkpoint, trust: Trust) -> Anchoring:
    (exhibit,) = read_exhibits([written], checkpoint)
    proof = written.get("consistency")
    is_proof = isinstance(proof, list) and all(isinstance(step, str) for step in proof)
    if not (isinstance(exhibit.event, AnchorReceived) and is_proof):
        raise Unproven("one of its anchors is not a receipt with a consistency proof")
    receipt = Receipt.read(exhibit.data)
    held = receipt.checkpoint
    hashes = [decode_base64(step, "an anchor's consistency proof") for step in proof]
    if not verify_consistency(held.size, checkpoint.size, hashes, held.root, checkpoint.root):
        raise Unproven(f"its history is not the one that was anchored at {receipt.anchor}")
    return Anchoring(receipt.kind, receipt.anchor, held.size, check_receipt(receipt, trust))
