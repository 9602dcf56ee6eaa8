"""The client of an RFC 3161 timestamp authority."""

from collections.abc import Sequence

from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.receipts import FalseReceipt, stamped_at
from .exchange import AnchorFailed, post


def stamp(url: str, roots: Sequence[bytes], checkpoint: Checkpoint) -> bytes:
    """The authority's whole reply, certificates included, once it has been verified."""
    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

    request = TimestampRequestBuilder(bytes(checkpoint), HashAlgorithm.SHA256).build()
    answer = post(url, request.as_bytes(), "application/timestamp-query")
    if answer.status != 200:
        raise AnchorFailed(f"it answered HTTP {answer.status}; check the URL")
    try:
        stamped_at(checkpoint, answer.body, roots, request.nonce)
    except FalseReceipt as error:
        raise AnchorFailed(f"{error}; check the URL and tsa_roots") from None
    return answer.body
