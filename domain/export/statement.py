"""What an export's envelope says: an in-toto Statement v1 (github.com/in-toto/attestation)."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError

from .. import jsontext, validation
from ..ledger.note import FormatError, Signer
from ..records import Count, Digest, Record
from . import dsse
from .selection import Selection

PAYLOAD_TYPE = "application/vnd.in-toto+json"
PREDICATE_TYPE = "urn:ralph-ledger:export:v1"
MAX_VALUES = 500_000


class Digests(Record):
    sha256: Digest


class Subject(Record):
    name: str
    digest: Digests


class Tally(Record):
    """For one sort of line."""

    records: Count
    status_counts: dict[str, Count]
    """Of the whole ledger, whatever was selected."""
    rules: list[Any]


class Predicate(Record):
    checkpoint: str
    custody: list[Any]
    """Event 0, and each change of key."""
    anchors: list[Any]
    lost_events: Count
    redactions: Count
    """Pieces of content that were erased."""
    selection: Selection
    sorts: dict[str, Tally]


class Statement(Record):
    type: Literal["https://in-toto.io/Statement/v1"] = Field(
        default="https://in-toto.io/Statement/v1", alias="_type"
    )
    subject: Annotated[list[Subject], Field(min_length=1, max_length=16)]
    """The records, then each file that was made from them."""
    predicateType: str = PREDICATE_TYPE
    predicate: Predicate

    @classmethod
    def of(cls, envelope: dsse.Envelope) -> Self:
        """Reading it proves nothing: the envelope's signature does."""
        try:
            fields = jsontext.parse(envelope.payload)
            if jsontext.has_more_values(fields, MAX_VALUES):
                raise FormatError(f"the envelope's statement has over {MAX_VALUES:,} values")
            types = envelope.payload_type, fields["predicateType"]
            if types == (PAYLOAD_TYPE, PREDICATE_TYPE):
                return cls.model_validate_json(envelope.payload)
        except ValidationError as error:
            problem = validation.problems(error)[0]
            raise FormatError(f"the envelope's statement is malformed: {problem}") from None
        except ValueError, TypeError, KeyError:
            pass
        raise FormatError(f"the envelope holds no statement of the type {PREDICATE_TYPE}")

    def sealed_by(self, signer: Signer) -> bytes:
        payload = jsontext.canonical(self.model_dump(by_alias=True))
        return dsse.seal(PAYLOAD_TYPE, payload, signer)


def checkpoint_in(envelope_bytes: bytes) -> bytes:
    """The signed note inside an envelope. It carries its own signature, which is not checked."""
    payload = dsse.Envelope.parse(envelope_bytes).payload
    try:
        return str.encode(jsontext.parse(payload)["predicate"]["checkpoint"])
    except ValueError, TypeError, KeyError:
        raise FormatError("the envelope is not that of a Ralph export") from None
