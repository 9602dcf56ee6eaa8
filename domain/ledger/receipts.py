"""What an anchor's receipt proves, checked offline: c2sp.org/tlog-cosignature and RFC 3161."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import orjson

from .checkpoint import Checkpoint
from .note import FormatError, VerifierKey, decode_base64
from .trust import Trust

COSIGNATURE = b"\x04"
# With its checkpoint, a receipt in base64 must fit in an event.
MAX_RECEIPT_BYTES = 40_000


class FalseReceipt(FormatError):
    """The receipt is malformed, or is not the anchor's word on this checkpoint."""


@dataclass(frozen=True)
class Receipt:
    kind: str
    anchor: str
    checkpoint: Checkpoint
    proof: bytes = b""

    @classmethod
    def read(cls, event: bytes) -> Self:
        """From the bytes of an `anchor.received`. Raises `FormatError`."""
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            fields = orjson.loads(event)
            checkpoint = Checkpoint.parse(fields["checkpoint"].encode())
            proof = decode_base64(fields.get("receipt", ""), "the receipt")
            if type(fields["kind"]) is type(fields["anchor"]) is str:
                return cls(fields["kind"], fields["anchor"], checkpoint, proof)
        raise FalseReceipt("the receipt is malformed")


def check_receipt(receipt: Receipt, trust: Trust) -> datetime | None:
    """When a trusted anchor saw the checkpoint, or None if no such anchor says that it did.

    A folder's receipt proves nothing: only the folder can. Raises `FalseReceipt` for a bad
    signature in a trusted witness's name. Whether the checkpoint belongs to the history in hand is
    for the caller to prove.
    """
    if receipt.kind == "witness":
        for key in trust.witnesses:
            if (key.name, key.id) == (receipt.anchor, receipt.proof[:4]):
                return cosigned_at(receipt.checkpoint, receipt.proof, key)
    if receipt.kind == "tsa" and trust.tsa_roots:
        try:
            return stamped_at(receipt.checkpoint, receipt.proof, trust.tsa_roots)
        except FalseReceipt:
            return None  # It may be the honest reply of an authority that is not trusted here.
    return None


def cosigned_at(checkpoint: Checkpoint, cosignature: bytes, witness: VerifierKey) -> datetime:
    """`cosignature` is the key's id, the time and the signature."""
    seconds = int.from_bytes(cosignature[4:12])
    message = b"cosignature/v1\ntime %d\n%s" % (seconds, checkpoint.note.text)
    if cosignature[:4] != witness.id or not witness.verifies(cosignature[12:], message):
        raise FalseReceipt(f"the cosignature is not that of {witness.name} on this checkpoint")
    try:
        return datetime.fromtimestamp(seconds, UTC)
    except ValueError, OverflowError, OSError:
        raise FalseReceipt("the cosignature's time is no date") from None


def stamped_at(
    checkpoint: Checkpoint, reply: bytes, roots: Sequence[bytes], nonce: int | None = None
) -> datetime:
    """`reply` is a whole TimeStampResp over the note, its signature line included."""
    from cryptography.x509 import load_der_x509_certificate
    from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

    verifier = VerifierBuilder(roots=list(map(load_der_x509_certificate, roots)), nonce=nonce)
    try:
        response = decode_timestamp_response(reply)
        if response.status != 0:
            raise FalseReceipt(f"the authority refused, with status {response.status}")
        verifier.build().verify_message(response, bytes(checkpoint))
        return response.tst_info.gen_time
    except (VerificationError, ValueError) as error:
        raise FalseReceipt(f"the timestamp does not verify: {str(error)[:200]}") from None
