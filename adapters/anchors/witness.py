"""The client of a witness, as in c2sp.org/tlog-witness."""

import re
from base64 import b64encode
from collections.abc import Sequence

from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.note import FormatError, Note, VerifierKey
from ...domain.ledger.receipts import cosigned_at
from .exchange import AnchorFailed, post


class KnowsOtherSize(Exception):
    def __init__(self, size: int) -> None:
        self.size = size


class KnowsOtherHistory(Exception):
    pass


def add_checkpoint(
    url: str, key: VerifierKey, old_size: int, proof: Sequence[bytes], checkpoint: Checkpoint
) -> bytes:
    """The witness's cosignature, once it has been verified."""
    lines = [b"old %d" % old_size, *map(b64encode, proof), b"", bytes(checkpoint)]
    address = f"{url.rstrip('/').removesuffix('/add-checkpoint')}/add-checkpoint"
    answer = post(address, b"\n".join(lines), "text/plain; charset=utf-8")
    if answer.status == 200:
        return _cosignature(answer.body, key, checkpoint)
    if answer.status == 409 and re.fullmatch(rb"[0-9]{1,20}\n?", answer.body):
        raise KnowsOtherSize(int(answer.body))
    # For another root at the same size, v1.0.0 answers 409 and later versions 422.
    if answer.status in (409, 422):
        raise KnowsOtherHistory
    if answer.status in (403, 404):
        raise AnchorFailed(
            f"it answered HTTP {answer.status}, so it does not know this origin and key; have its "
            "operator register the key that `ralph key show` prints"
        )
    raise AnchorFailed(f"it answered HTTP {answer.status}")


def _cosignature(lines: bytes, key: VerifierKey, checkpoint: Checkpoint) -> bytes:
    try:
        for name, key_id, value in Note.parse(checkpoint.note.text + b"\n" + lines).signatures:
            if (name, key_id) == (key.name, key.id):
                cosigned_at(checkpoint, key_id + value, key)
                return key_id + value
    except FormatError as error:
        raise AnchorFailed(f"its answer is no cosignature: {error}") from None
    raise AnchorFailed(f"it did not cosign as {key.name}+{key.id.hex()}; check witness_key")
