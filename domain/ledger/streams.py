"""How a store indexes events, and the streams in which a reader finds the ledger's own."""

EventRow = tuple[int, str, int, str, bytes]
"""`seq`, stream, version and type as the store indexes them, then the bytes that are the truth."""

KEYS = "keys"
ANCHORS = "anchors"


def redactions_of(stream: str) -> str:
    return f"redaction/{stream}"
