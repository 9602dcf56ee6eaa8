"""Which of a ledger's results an export was asked for."""

from datetime import UTC, datetime

from ..errors import InputError
from ..ledger.events import Event
from ..records import Count, Record


class Selection(Record):
    jobs: tuple[Count, ...] | None = None
    since: str | None = None
    """A seq in decimal, or a UTC time in the form that events use."""
    with_evidence: bool = False

    @property
    def is_whole(self) -> bool:
        return self.jobs is None and self.since is None

    def is_recent(self, event: Event) -> bool:
        if self.since is None:
            return True
        return event.seq >= int(self.since) if self.since.isdigit() else event.at >= self.since


def read_since(since: int | str | datetime) -> str:
    text = str(since)
    if text.isascii() and text.isdigit() and len(text) < 16:
        return text
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except ValueError, OverflowError:
        raise InputError(
            f"--since {text[:60]}: give an event's seq, or a time like 2027-01-31T09:00Z"
        ) from None
    return f"{moment.replace(tzinfo=None).isoformat(timespec='milliseconds')}Z"
