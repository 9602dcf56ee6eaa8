"""Signed envelopes, as in DSSE 1.0.2 (github.com/secure-systems-lab/dsse)."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from .. import jsontext
from ..ledger.note import MAX_SIGNATURES, FormatError, Signer, VerifierKey

_FROM_URL_SAFE = str.maketrans("-_", "+/")


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """The specification's PAE."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def key_id(key: VerifierKey) -> str:
    return sha256(key.public).hexdigest()


@dataclass(frozen=True)
class Envelope:
    payload_type: str
    payload: bytes
    signatures: tuple[bytes, ...]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Key ids are unsigned hints, so they are passed over, like any unknown field."""
        try:
            fields = jsontext.parse(data)
            signatures = tuple(_decode(each["sig"]) for each in fields["signatures"])
            envelope = cls(fields["payloadType"], _decode(fields["payload"]), signatures)
            envelope.payload_type.encode()
        except ValueError, TypeError, KeyError, AttributeError:
            raise FormatError(
                "it is not a DSSE envelope: JSON with payloadType, payload and signatures"
            ) from None
        if len(signatures) > MAX_SIGNATURES:
            raise FormatError(f"an envelope has at most {MAX_SIGNATURES} signatures")
        return envelope

    def is_signed_by(self, key: VerifierKey) -> bool:
        message = signed_bytes(self.payload_type, self.payload)
        return any(key.verifies(signature, message) for signature in self.signatures)


def seal(payload_type: str, payload: bytes, signer: Signer) -> bytes:
    signature = signer.private.sign(signed_bytes(payload_type, payload))
    fields = {
        "payloadType": payload_type,
        "payload": b64encode(payload).decode(),
        "signatures": [{"keyid": key_id(signer.key), "sig": b64encode(signature).decode()}],
    }
    return jsontext.canonical(fields) + b"\n"


def _decode(text: str) -> bytes:
    return b64decode(text.translate(_FROM_URL_SAFE), validate=True)
