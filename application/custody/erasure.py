"""Erase the content of whole streams, whichever engine wrote them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import orjson

from ...domain import secrets
from ...domain.errors import InputError
from ...domain.ledger.events import ContentRedacted, Erased, RetentionSet
from ...domain.ledger.violations import Violation, refuse
from ..config import Config
from ..ledger.reading import damage_named
from ..ledger.transaction import Transaction

MAX_REASON_CHARS = 1_000
# An entry takes at most 105 bytes, and an event 64 KiB.
MAX_ERASED_PER_EVENT = 500


def record_retention(transaction: Transaction, config: Config) -> None:
    if config.retain_days not in (None, transaction.state.custody.retain_days):
        assert config.retain_days is not None
        transaction.append(RetentionSet(retain_days=config.retain_days))


def check_reason(reason: str) -> None:
    if not reason.strip() or len(reason) > MAX_REASON_CHARS or not reason.isprintable():
        raise InputError(f"give a reason: one line of at most {MAX_REASON_CHARS:,} characters")
    if secrets.holds_secret(reason):
        raise InputError("the reason holds what looks like a credential, and is kept; remove it")


def erase(transaction: Transaction, config: Config, streams: Sequence[str], reason: str) -> int:
    """Returns how many pieces go. Call it first in its transaction, and `scrub` the store after."""
    held = {stream: _content_of(transaction, stream) for stream in streams}
    # A longer period in the file holds at once. A shorter one holds only once it is recorded.
    days = max(transaction.state.custody.retain_days, config.retain_days or 0)
    _require_older_than(days, [at for pieces in held.values() for _, at in pieces])
    redacted = transaction.state.custody.redacted_streams
    for stream, pieces in held.items():
        entries = tuple(erased for erased, _ in pieces)
        # A stream with no content is marked too, so that every job of a lineage shows as redacted.
        for start in range(0, len(entries) or stream not in redacted, MAX_ERASED_PER_EVENT):
            some = entries[start : start + MAX_ERASED_PER_EVENT]
            transaction.append(
                ContentRedacted(subject=stream, erased=some).holding(reason.encode())
            )
    return sum(map(len, held.values()))


def _content_of(transaction: Transaction, stream: str) -> list[tuple[Erased, datetime]]:
    chain, rows = transaction.state.chain, list(transaction.stored_stream(stream))
    if len(rows) != chain.version_of(stream):
        refuse(Violation("integrity", None, f"the index does not list every event of {stream}"))
    pieces = []
    for seq, *_, data in rows:
        with damage_named(seq):
            event, commitment = orjson.loads(data), chain.commitments.get(seq)
            if event["stream"] != stream:
                raise ValueError
            if commitment and not transaction.is_erased(seq):
                at = datetime.fromisoformat(event["at"])
                pieces.append((Erased(seq=seq, commitment=commitment), at))
    return pieces


def _require_older_than(days: int, written: Sequence[datetime]) -> None:
    if days and written and (free := max(written) + timedelta(days)) > datetime.now(UTC):
        raise InputError(
            f"retain_days is {days}, so this content must be kept until {free:%Y-%m-%d %H:%M} UTC"
        )
