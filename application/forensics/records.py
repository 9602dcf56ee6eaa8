"""Where a story gets its events: from a few proofs, or from a log that was checked whole."""

from array import array
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Protocol

from ...domain import catalog
from ...domain.dispatch import naming
from ...domain.dispatch.events import JobEnqueued
from ...domain.ledger import streams
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.content import Content, Redacted, checked
from ...domain.ledger.events import ContentRedacted, Event
from ...domain.ledger.violations import Refused, Violation, refuse
from ...projections.replay.story import Absence
from ..ledger.reading import Reading, damage_named
from .examination import Examination, Verification
from .proofs import Prover
from .sweep import count_mentions


class Records(Protocol):
    verification: Verification

    def stream(self, name: str) -> list[Event]: ...

    def content(self, seq: int) -> Content: ...

    def is_signed(self, seq: int) -> bool: ...


def attempt[T](read: Callable[[], T], seq: int, verification: Verification) -> T | Absence:
    """What `read` gives from content, or why it cannot. Damage is noted in `verification`."""
    try:
        with damage_named(seq):
            return read()
    except Redacted:
        return Absence.REDACTED
    except Refused as refused:
        verification.fault(refused.violation)
        return Absence.DAMAGED


class ProvenRecords:
    """The index only says where to look. Anything that it cannot prove raises `Refused`."""

    def __init__(self, reading: Reading, head: Checkpoint) -> None:
        self._reading = reading
        self._prover = Prover(reading.snapshot, head.size, head.root)
        self._lengths: dict[str, int] = {}
        self._refs: dict[int, str] = {}
        self.verification = Verification(
            "inclusion_proofs", reading.assurance, reading.key.name, reading.size
        )

    def stream(self, name: str) -> list[Event]:
        events = [self._proven(seq, data) for seq, *_, data in self._reading.snapshot.stream(name)]
        for version, event in enumerate(events, 1):
            if (event.stream, event.version) != (name, version):
                refuse(Violation("event_columns", event.seq, f"the index of {name} is wrong"))
            if isinstance(event, JobEnqueued) and event.ref:
                self._refs[event.seq] = event.ref
        self._lengths[name] = len(events)
        return events

    def require_nothing_hidden(self, ref: str | None) -> None:
        """No stream that was read goes on, and no job but those that were read has this ref."""
        sought = {"stream": [*self._lengths], "ref": [ref] if ref else []}
        read = sum(self._lengths.values()) + [*self._refs.values()].count(ref or "")
        if count_mentions(self._reading.snapshot, self._prover, sought) != read:
            refuse(Violation("event_columns", None, "the index leaves out an event"))
        self.verification.scope = "whole_chain"

    def content(self, seq: int) -> Content:
        snapshot = self._reading.snapshot
        event, stored = self._proven(seq, snapshot.event_bytes(seq)), snapshot.content(seq)
        if stored is None:
            for redaction in self.stream(streams.redactions_of(event.stream)):
                assert isinstance(redaction, ContentRedacted)
                if any(erased.seq == seq for erased in redaction.erased):
                    raise Redacted(seq)
        return checked(seq, stored, event.content)

    def is_signed(self, seq: int) -> bool:
        return True

    def _proven(self, seq: int, data: bytes | None) -> Event:
        if data is None or not self._prover.proves(seq, data):
            refuse(Violation("inclusion", seq, "it is not in the signed tree"))
        with damage_named(seq):
            return catalog.decode(data)


class AuditedRecords:
    """A clean audit has held the stored index against the log, so none is built in memory."""

    def __init__(self, examination: Examination) -> None:
        self.verification = examination.verification
        self._history = examination.history

    def stream(self, name: str) -> list[Event]:
        return [catalog.decode(data) for *_, data in self._history.snapshot.stream(name)]

    def content(self, seq: int) -> Content:
        return self._history.content(seq)

    def is_signed(self, seq: int) -> bool:
        return True


class ExaminedRecords:
    """Makes its own index from the events before `end`, and so reads no derived row."""

    def __init__(self, examination: Examination, end: int | None = None) -> None:
        self.verification = examination.verification
        self._examination = examination
        self._streams: dict[str, array[int]] = defaultdict(partial(array, "q"))
        self._id_of_ref: dict[str, int] = {}
        self._told = lru_cache(1024)(self._look_up)
        for event, _ in examination.events(0, end):
            self._streams[event.stream].append(event.seq)
            if isinstance(event, JobEnqueued) and event.ref:
                self._id_of_ref[event.ref] = event.job

    def job_named(self, name: naming.JobName) -> int:
        return naming.resolve(name, lambda id_: f"job/{id_}" in self._streams, self._id_of_ref.get)

    def stream(self, name: str) -> list[Event]:
        return [self._told(seq)[0] for seq in self._streams.get(name, ())]

    def content(self, seq: int) -> Content:
        self._told(seq)
        return self._examination.history.content(seq)

    def is_signed(self, seq: int) -> bool:
        return self._told(seq)[1]

    def _look_up(self, seq: int) -> tuple[Event, bool]:
        for told in self._examination.events(seq, seq + 1):
            return told
        raise Refused(Violation("inclusion", seq, "it is not in the signed tree"))
