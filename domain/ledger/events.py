"""What every event has, and the events about the ledger itself."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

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


LedgerEvent = LedgerCreated
