"""The hash chain: gives a new event its place, and checks the place of a stored one."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ..errors import InputError
from .content import Commitments
from .decoding import Decode, decoded
from .encoding import MAX_EVENT_BYTES, UNREADABLE, encode
from .events import Event
from .merkle import Frontier, leaf_hash
from .streams import EventRow
from .violations import Violation

_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,15}Z")

Admitted = tuple[EventRow, Event]


class Chain:
    def __init__(self, decode: Decode, remember_roots_at: Iterable[int]) -> None:
        self.head = "0" * 64
        self.tree = Frontier()
        self.commitments = Commitments()
        self.next_seq = 0
        self._decode = decode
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
        self._extend(seq, leaf_hash(data))
        return sealed

    def checked(self, rows: Iterable[EventRow]) -> Iterator[Admitted | Violation]:
        """Each readable event, after its faults. The chain goes on from one, to name it once."""
        versions, good_time = self._versions, None
        for row, event, is_canonical, leaf in decoded(rows, self._decode):
            seq, stream, version, topic, _ = row
            follows = seq == self.next_seq
            if not follows:
                detail = f"it is missing: the next stored event is {seq}"
                yield Violation("sequence", self.next_seq, detail)
            if isinstance(event, str):
                yield self._pass_over(seq, leaf, event)
                continue
            if not is_canonical:
                detail = "its bytes are not canonical JSON under 64 KiB"
                yield Violation("event_format", seq, detail)
            if event.prev != self.head and follows:
                detail = f"its hash is not the `prev` of event {seq}: one of the two was changed"
                yield Violation("chain", max(seq - 1, 0), detail)
            home, number = event.stream, event.version
            if event.seq != seq or home != stream or number != version or event.type != topic:
                yield Violation("event_columns", seq, "its columns disagree with its bytes")
            in_place = number == versions.get(home, 0) + 1 and home == event.home_stream()
            if event.at != good_time and _TIME.fullmatch(event.at):
                good_time = event.at  # The events of one write share it.
            if not (in_place and event.at == good_time and event.actor):
                yield Violation("event_header", seq, "its stream, version, time or actor is off")
            versions[home] = number
            if event.content and not self.commitments.add(seq, event.content):
                yield self._pass_over(seq, leaf, "its content is not a digest in hex")
                continue
            self._extend(seq, leaf)
            yield row, event

    def _pass_over(self, seq: int, leaf: bytes, problem: str) -> Violation:
        self._extend(seq, leaf)
        return Violation("event_format", seq, problem)

    def _extend(self, seq: int, leaf: bytes) -> None:
        self.head = leaf.hex()
        self.next_seq = seq + 1
        tree = self.tree
        tree.append(leaf)
        if tree.size in self._roots:
            self._roots[tree.size] = tree.root()
