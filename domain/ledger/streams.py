"""The streams in which a reader finds the ledger's own events without a full pass."""

KEYS = "keys"
ANCHORS = "anchors"


def redactions_of(stream: str) -> str:
    return f"redaction/{stream}"
