"""A place in the log, given as a `seq` or as a time. Order is by `seq`; a time only finds one."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

import orjson

from ...adapters.store.snapshot import Snapshot
from ...domain.errors import InputError

Moment = int | str | datetime


def last_seq_by(snapshot: Snapshot, moment: Moment) -> int:
    """For a time, the event just before the first that is dated later."""
    place = _parsed(snapshot, moment, "--at")
    if isinstance(place, int):
        return place
    seq = _first_dated(snapshot, lambda at: at > place) - 1
    if seq < 0:
        raise InputError(f"--at {moment} is before the ledger's first event")
    return seq


def first_seq_from(snapshot: Snapshot, moment: Moment) -> int:
    place = _parsed(snapshot, moment, "--from")
    return place if isinstance(place, int) else _first_dated(snapshot, lambda at: at >= place)


def _parsed(snapshot: Snapshot, moment: Moment, option: str) -> int | datetime:
    text = str(moment).strip()
    try:
        if not text.isdecimal():
            time = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
            return time if time.tzinfo else time.replace(tzinfo=UTC)
        if (seq := int(text)) < snapshot.size():
            return seq
    except ValueError:
        raise InputError(
            f"{option} {text[:80]!r} is neither an event's number nor a time such as "
            "2027-01-31T09:30:00Z"
        ) from None
    raise InputError(f"{option} {text[:80]} is past the last event, which is {snapshot.size() - 1}")


def _first_dated(snapshot: Snapshot, wanted: Callable[[datetime], bool]) -> int:
    for seq, _, _, _, data in snapshot.events():
        with suppress(ValueError, TypeError, LookupError):  # Damage is for the full pass to name.
            if wanted(datetime.fromisoformat(orjson.loads(data)["at"])):
                return seq
    return snapshot.size()
