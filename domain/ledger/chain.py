"""The hash chain: gives a new event its place, and checks the place of a stored one."""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from ..errors import InputError
from .content import Commitments
from .encoding import MAX_EVENT_BYTES, UNREADABLE, encode
from .events import Event
from .merkle import Frontier, leaf_hash
from .streams import EventRow
from .violations import Report, Violation

_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,15}Z")


class Chain:
    def __init__(self, decode: Callable[[bytes], Event], remember_roots_at: Iterable[int]) -> None:
        self.head = "0" * 64
        self.tree = Frontier()
        self.commitments = Commitments()
        self.next_seq = 0
        self._decode = decode
        self._last_time: str | None = None
        self._versions: dict[str, int] = {}
        self._roots: dict[int, bytes | None] = dict.fromkeys(remember_roots_at)

    def root_at(self, size: int) -> bytes | None:
        return self.tree.root() if size == self.tree.size else self._roots.get(size)

    def version_of(self, stream: str) -> int:
        """How many events the stream has."""
        return self._versions.get(stream, 0)

    def seal(self, event: Event, at: str, actor: str, content: str | None) -> Event:
        """The event as the next one in the chain, read back from its bytes as an audit will."""
        seq, stream = self.next_seq, event.home_stream()
        version = self._versions.get(stream, 0) + 1
        placed = replace(
            event,
            seq=seq,
            prev=self.head,
            at=at,
            stream=stream,
            version=version,
            actor=actor,
            content=content,
        )
        try:
            sealed = self._decode(data := encode(placed))
        except UNREADABLE as error:
            raise InputError(f"a {event.type} event cannot be recorded: {error}") from None
        if len(data) > MAX_EVENT_BYTES:
            size = f"{len(data):,} bytes"
            raise InputError(f"a {event.type} event of {size} is over the limit of 64 KiB")
        self._versions[stream] = version
        if content:
            self.commitments.add(seq, content)
        self._extend(seq, data)
        return sealed

    def admit(self, row: EventRow, report: Report) -> Event | None:
        """Check a stored event. After a fault the chain goes on from it, to name each one once."""
        seq, stream, version, topic, data = row
        follows = seq == self.next_seq
        if not follows:
            detail = f"it is missing: the next stored event is {seq}"
            report(Violation("sequence", self.next_seq, detail))
        if type(data) is not bytes:
            return self._pass_over(seq, b"", "it is not stored as bytes", report)
        try:
            event = self._decode(data)
        except UNREADABLE as error:
            return self._pass_over(seq, data, f"it is not a valid event: {error!s:.200}", report)
        if encode(event) != data or len(data) > MAX_EVENT_BYTES:
            report(Violation("event_format", seq, "its bytes are not canonical JSON under 64 KiB"))
        if event.prev != self.head and follows:
            detail = f"its hash is not the `prev` of event {seq}: one of the two was changed"
            report(Violation("chain", max(seq - 1, 0), detail))
        home, number = event.stream, event.version
        if event.seq != seq or home != stream or number != version or event.type != topic:
            report(Violation("event_columns", seq, "its columns disagree with its bytes"))
        in_place = number == self._versions.get(home, 0) + 1 and home == event.home_stream()
        if event.at != self._last_time and _TIME.fullmatch(event.at):
            self._last_time = event.at  # The events of one write share it.
        if not (in_place and event.at == self._last_time and event.actor):
            report(Violation("event_header", seq, "its stream, version, time or actor is off"))
        self._versions[home] = number
        if event.content and not self.commitments.add(seq, event.content):
            return self._pass_over(seq, data, "its content is not a digest in hex", report)
        self._extend(seq, data)
        return event

    def _pass_over(self, seq: int, data: bytes, problem: str, report: Report) -> Event | None:
        report(Violation("event_format", seq, problem))
        self._extend(seq, data)
        return None

    def _extend(self, seq: int, data: bytes) -> None:
        leaf = leaf_hash(data)
        self.head = leaf.hex()
        self.next_seq = seq + 1
        tree = self.tree
        tree.append(leaf)
        if tree.size in self._roots:
            self._roots[tree.size] = tree.root()
