"""What every event has, and the events about the ledger itself."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from . import streams

# RFC 8785 prints numbers as doubles, which are exact only up to here.
MAX_INTEGER = 2**53 - 1

Count = Annotated[int, Field(ge=0, le=MAX_INTEGER)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Name = Annotated[str, Field(min_length=1, max_length=256)]
Timestamp = Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,15}Z$")]


class Record(BaseModel):
    """An event, or a value inside one."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)


class Event(Record):
    """One transition. A decision fills in a subclass's fields; the chain fills in these."""

    type: str
    seq: Count = -1
    prev: str = ""
    at: Timestamp = ""
    stream: str = ""
    version: Count = 0
    actor: Name = ""
    content: Digest | None = None
    """The commitment to the one piece of content that is stored beside this event."""

    def home_stream(self) -> str:
        return "ledger"

    def holding(self, body: bytes | None) -> "Decided":
        """This event with its content, to which the writer will commit under a fresh salt."""
        return self if body is None else WithContent(self, body)

    # The eventsourcing library's names for an event's stream and version.
    @property
    def originator_id(self) -> str:
        return self.stream

    @property
    def originator_version(self) -> int:
        return self.version


class WithContent(NamedTuple):
    event: Event
    body: bytes


Decided = Event | WithContent


class LedgerCreated(Event):
    type: Literal["ledger.created"] = "ledger.created"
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


class KeyRotated(KeyChange):
    type: Literal["key.rotated"] = "key.rotated"


class LedgerRestored(KeyChange):
    """The same events go on under a new origin, which is the new key's name."""

    type: Literal["ledger.restored"] = "ledger.restored"
    last_checkpoints: tuple[str, ...]
    """The newest signed note known of each origin that is left behind."""
    lost_events: Count


class AnchorReceived(Event):
    type: Literal["anchor.received"] = "anchor.received"
    kind: Literal["folder", "tsa", "witness"]
    anchor: Name
    checkpoint: str
    """The signed note that was handed over."""
    receipt: str | None = None
    """In base64: an authority's reply, or a witness's cosignature. A folder gives none."""

    def home_stream(self) -> str:
        return streams.ANCHORS


class ExportSigned(Event):
    type: Literal["export.signed"] = "export.signed"
    file_sha256: Digest
    checkpoint_size: Count
    results: Count


class RetentionSet(Event):
    type: Literal["retention.set"] = "retention.set"
    retain_days: Count


class Erased(Record):
    seq: Count
    commitment: Digest


class ContentRedacted(Event):
    """Content: the reason."""

    type: Literal["content.redacted"] = "content.redacted"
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
