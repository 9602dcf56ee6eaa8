"""What an export's envelope says: an in-toto Statement v1 (github.com/in-toto/attestation)."""

from .. import jsontext
from ..ledger.note import FormatError
from .dsse import Envelope


def checkpoint_in(envelope_bytes: bytes) -> bytes:
    """The signed note inside an envelope. It carries its own signature, which is not checked."""
    payload = Envelope.parse(envelope_bytes).payload
    try:
        return str.encode(jsontext.parse(payload)["predicate"]["checkpoint"])
    except (ValueError, TypeError, KeyError):
        raise FormatError("the envelope is not that of a Ralph export") from None
