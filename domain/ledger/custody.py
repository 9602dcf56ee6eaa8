"""The fold of the events about the ledger itself."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from . import events as e
from .checkpoint import Checkpoint
from .encoding import encode
from .genesis import FORMAT, first_key
from .note import FormatError
from .succession import Succession
from .violations import IllegalEvent


class Custody:
    def __init__(self) -> None:
        self.keys = Succession()
        self.anchors: list[int] = []
        """The `seq` of each receipt."""
        self.anchored_sizes: dict[tuple[str, str], int] = {}
        """By an anchor's kind and name, the largest checkpoint that it was given."""
        self.erased: dict[int, int] = {}
        """The `seq` of each erased piece of content, to that of the event that says so."""
        self.redacted_streams: set[str] = set()
        self.retain_days = 0

    @property
    def origin(self) -> str | None:
        return self.keys.origin if self.keys else None

    @property
    def key_changes(self) -> list[int]:
        """The `seq` of each rotation and restore."""
        return [tenure.seq for tenure in self.keys.tenures[1:]]

    @property
    def lost_events(self) -> int:
        return self.keys.lost_events

    @property
    def last_loss(self) -> int | None:
        """The `seq` of the newest restore that lost events."""
        return max((t.seq for t in self.keys.tenures if t.lost_events), default=None)

    @property
    def redacted_jobs(self) -> list[int]:
        names = (stream.partition("/") for stream in self.redacted_streams)
        return sorted(int(id_) for kind, _, id_ in names if kind == "job" and id_.isdecimal())

    def is_redacted(self, job_id: int) -> bool:
        return f"job/{job_id}" in self.redacted_streams

    def events_between(self, start: int, size: int) -> int:
        """Receipts are left out, or no ledger would ever be wholly anchored."""
        return size - start - (len(self.anchors) - bisect_left(self.anchors, start))

    def create(self, event: e.LedgerCreated) -> None:
        if (event.seq, event.format) != (0, FORMAT):
            raise IllegalEvent("genesis", f"only event 0 creates a ledger, in format {FORMAT}")
        self.keys = Succession(first_key(encode(event)))

    def change_key(self, event: e.KeyChange) -> None:
        self.keys.admit(event.as_dict())

    def receive(self, event: e.AnchorReceived) -> None:
        if (event.kind == "folder") != (event.receipt is None):
            raise IllegalEvent("anchor", "every anchor but a folder gives a receipt")
        try:
            size = Checkpoint.parse(event.checkpoint.encode()).size
        except FormatError as error:
            raise IllegalEvent("anchor", str(error)) from None
        if size > event.seq:
            raise IllegalEvent("anchor", "a receipt is for events that came before it")
        self.anchors.append(event.seq)
        anchor = event.kind, event.anchor
        self.anchored_sizes[anchor] = max(size, self.anchored_sizes.get(anchor, 0))

    def note_export(self, event: e.ExportSigned) -> None:
        if not 0 < event.checkpoint_size <= event.seq:
            raise IllegalEvent("export", "an export is of events that came before it")

    def set_retention(self, event: e.RetentionSet) -> None:
        self.retain_days = event.retain_days

    def redact(self, event: e.ContentRedacted) -> None:
        if event.content is None:
            raise IllegalEvent("redaction", "a redaction gives its reason")
        if any(each.seq >= event.seq or each.seq in self.erased for each in event.erased):
            raise IllegalEvent("redaction", "it erases content that is not there to erase")
        self.erased.update((each.seq, event.seq) for each in event.erased)
        self.redacted_streams.add(event.subject)


CUSTODY_TRANSITIONS: dict[type, Callable[[Custody, Any], None]] = {
    e.LedgerCreated: Custody.create,
    e.KeyRotated: Custody.change_key,
    e.LedgerRestored: Custody.change_key,
    e.AnchorReceived: Custody.receive,
    e.ExportSigned: Custody.note_export,
    e.RetentionSet: Custody.set_retention,
    e.ContentRedacted: Custody.redact,
}
