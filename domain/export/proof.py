"""An event as it travels in an export: its bytes, its path to the root, and perhaps its content."""

from base64 import b64encode
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import DecodeError

from .. import catalog
from ..errors import VerificationError
from ..jsontext import JsonObject
from ..ledger.checkpoint import Checkpoint
from ..ledger.content import Content, fault_in
from ..ledger.events import Event
from ..ledger.merkle import leaf_hash, verify_inclusion
from ..ledger.note import decode_base64

EventT_co = TypeVar("EventT_co", bound=Event, covariant=True)


class Unproven(VerificationError):
    """An export says something that its proof does not bear out."""


class Exhibit(NamedTuple, Generic[EventT_co]):  # noqa: UP046 - mypy would infer it invariant
    event: EventT_co
    data: bytes
    content: Content | None = None


def write_exhibit(exhibit: Exhibit[Event], path: Sequence[str]) -> JsonObject:
    written: JsonObject = {"event": exhibit.data.decode(), "path": path}
    if exhibit.content:
        written["salt"] = b64encode(exhibit.content.salt).decode()
        written["content"] = exhibit.content.body.decode()
    return written


def read_exhibits(written: Any, checkpoint: Checkpoint) -> list[Exhibit[Event]]:
    """Each is proven to be in the checkpoint's tree, and they come in the order of the log."""
    try:
        exhibits = [_read_exhibit(each, checkpoint) for each in written]
    except DecodeError, RecursionError:
        raise Unproven("its proof holds something that is not a Ralph event") from None
    except ValueError, TypeError, KeyError, AttributeError:
        raise Unproven("its proof is not a list of events with their paths") from None
    seqs = [exhibit.event.seq for exhibit in exhibits]
    if seqs != sorted(set(seqs)):
        raise Unproven("the events of its proof are repeated or out of order")
    return exhibits


@lru_cache(maxsize=1024)
def _read_step(written: str) -> bytes:
    """Neighbours share most of their paths."""
    if len(digest := decode_base64(written, "a step of a path")) != 32:
        raise ValueError
    return digest


def _read_exhibit(written: JsonObject, checkpoint: Checkpoint) -> Exhibit[Event]:
    data = written["event"].encode()
    event = catalog.decode(data)
    path = [*map(_read_step, written["path"])]
    if not verify_inclusion(leaf_hash(data), event.seq, checkpoint.size, path, checkpoint.root):
        raise Unproven(f"event {event.seq} of its proof is not in the signed log")
    if "content" not in written:
        return Exhibit(event, data)
    salt = decode_base64(written["salt"], f"the salt of event {event.seq}")
    content = Content(salt, written["content"].encode())
    if fault_in(event.seq, content, event.content):
        raise Unproven(f"the content given for event {event.seq} is not what the event commits to")
    return Exhibit(event, data, content)
