"""What every event has, and the events about the ledger itself."""

from typing import Any, ClassVar, Literal, NamedTuple

from . import streams
from .values import Commitment, Count, Digest, Name, Value


class Event(Value, tag_field="type"):
    """One transition. A decision fills in a subclass's fields; the chain fills in these."""

    type: ClassVar[str]
    """The stable name that a subclass gives as its `tag`."""
    seq: Count = -1
    prev: str = ""
    at: Name = ""
    stream: str = ""
    version: Count = 0
    actor: Name = ""
    content: Commitment | None = None
    """The commitment to the one piece of content that is stored beside this event."""

    def as_dict(self) -> dict[str, Any]:
        return {"type": self.type, **super().as_dict()}

    def own_fields(self) -> dict[str, Any]:
        """Those that a decision filled in."""
        return {name: getattr(self, name) for name in self.__struct_fields__[_HEADER_FIELDS:]}

    def home_stream(self) -> str:
        return "ledger"

    def holding(self, body: bytes | None) -> Decided:
        """This event with its content, to which the writer will commit under a fresh salt."""
        return self if body is None else WithContent(self, body)

    # The eventsourcing library's names for an event's stream and version.
    @property
    def originator_id(self) -> str:
        return self.stream

    @property
    def originator_version(self) -> int:
        return self.version


_HEADER_FIELDS = len(Event.__struct_fields__)


class WithContent(NamedTuple):
    event: Event
    body: bytes


Decided = Event | WithContent


class LedgerCreated(Event, tag="ledger.created"):
    format: int
    origin: Name
    key: str
    """The first public key, as a signed-note verifier key."""


class KeyChange(Event):
    """From this event on, `key` signs the head. `succession` has the text that both keys sign."""

    key: str
    root: Digest
    """Of the tree just before this event."""
    signature: str
    endorsement: str | None = None
    """By the outgoing key, if it was at hand."""

    def home_stream(self) -> str:
        return streams.KEYS


class KeyRotated(KeyChange, tag="key.rotated"):
    pass


class LedgerRestored(KeyChange, tag="ledger.restored"):
    """The same events go on under a new origin, which is the new key's name."""

    last_checkpoints: tuple[str, ...]
    """The newest signed note known of each origin that is left behind."""
    lost_events: Count


class AnchorReceived(Event, tag="anchor.received"):
    kind: Literal["folder", "tsa", "witness"]
    anchor: Name
    checkpoint: str
    """The signed note that was handed over."""
    receipt: str | None = None
    """In base64: an authority's reply, or a witness's cosignature. A folder gives none."""

    def home_stream(self) -> str:
        return streams.ANCHORS


class ExportSigned(Event, tag="export.signed"):
    file_sha256: Digest
    checkpoint_size: Count
    results: Count


class RetentionSet(Event, tag="retention.set"):
    retain_days: Count


class Erased(Value):
    seq: Count
    commitment: Digest


class ContentRedacted(Event, tag="content.redacted"):
    """Content: the reason."""

    subject: Name
    """The stream whose content was erased."""
    erased: tuple[Erased, ...]

    def home_stream(self) -> str:
        return streams.redactions_of(self.subject)


LedgerEvent = (
    LedgerCreated
    | KeyRotated
    | LedgerRestored
    | AnchorReceived
    | ExportSigned
    | RetentionSet
    | ContentRedacted
)
