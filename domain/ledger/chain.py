"""The hash chain: gives a new event its place, and checks the place of a stored one."""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import ValidationError

from .. import validation
from .content import Commitments
from .encoding import EventRow, encode
from .events import Event
from .merkle import Frontier, leaf_hash
from .violations import Report, Violation


class Chain:
    def __init__(self, decode: Callable[[bytes], Event], remember_roots_at: Iterable[int]) -> None:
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
        """The event as the next one in the chain."""
        stream = event.home_stream()
        header: dict[str, Any] = {
            "seq": self.next_seq,
            "prev": self.head,
            "at": at,
            "stream": stream,
            "version": self._versions.get(stream, 0) + 1,
            "actor": actor,
            "content": content,
        }
        sealed = event.model_copy(update=header)
        self._extend(sealed.seq, encode(sealed), content)
        self._versions[stream] = sealed.version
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
        except ValidationError as error:
            problem = f"it is not a valid event: {validation.problems(error)[0][:200]}"
            return self._pass_over(seq, data, problem, report)
        if event.prev != self.head and follows:
            detail = f"its hash is not the `prev` of event {seq}: one of the two was changed"
            report(Violation("chain", max(seq - 1, 0), detail))
        home, number = event.stream, event.version
        if event.seq != seq or home != stream or number != version or event.type != topic:
            report(Violation("event_columns", seq, "its columns disagree with its bytes"))
        in_place = number == self._versions.get(home, 0) + 1 and home == event.home_stream()
        if not (in_place and event.at and event.actor):
            report(Violation("event_header", seq, "its stream, version, time or actor is off"))
        self._versions[home] = number
        self._extend(seq, data, event.content)
        return event

    def _pass_over(self, seq: int, data: bytes, problem: str, report: Report) -> Event | None:
        report(Violation("event_format", seq, problem))
        self._extend(seq, data, None)
        return None

    def _extend(self, seq: int, data: bytes, content: str | None) -> None:
        leaf = leaf_hash(data)
        self.head = leaf.hex()
        self.next_seq = seq + 1
        tree = self.tree
        tree.append(leaf)
        if tree.size in self._roots:
            self._roots[tree.size] = tree.root()
        if content:
            self.commitments.add(seq, content)
