"""Check the events' content, and what they claim of that content.

The replay cuts the log into stretches that each carry all that their checks need. So a large
audit can hand them to a second process, which runs this very code on its own view of the store.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger.content import Commitments, Content, Read, Redacted, checked, fault_in
from ...domain.ledger.violations import Refused, Violation

if TYPE_CHECKING:
    from .history import History

STRETCH_EVENTS = 2_000
# What a stretch's claims will read again is kept at hand, unless it is larger than this.
_KEPT_BYTES = 8_000


class Claim(Protocol):
    """Something that an event says of content, such as "this is a valid result"."""

    def reads(self) -> Iterable[int]:
        """All the content that the check may ask for."""

    def check(self, read: Read) -> Violation | None: ...


class Stretch(NamedTuple):
    start: int | None
    end: int | None
    commitments: Commitments
    claims: Sequence[Claim]
    earlier: Commitments
    """Those to what the claims read from before `start`, among others."""

    @classmethod
    def of(
        cls, known: Commitments, start: int | None, end: int | None, claims: Sequence[Claim] = ()
    ) -> Self:
        earlier = known.around(_read_before(start, claims))
        return cls(start, end, known.between(start, end), claims, earlier)


def _read_before(start: int | None, claims: Sequence[Claim]) -> list[int]:
    read = sorted({*chain.from_iterable(claim.reads() for claim in claims)})
    return read[: bisect_left(read, start or 0)]


@dataclass
class ContentFindings:
    violations: list[Violation] = field(default_factory=list)
    absent: list[int] = field(default_factory=list)
    """Whether that is a fault is known only once the replay has met every redaction."""
    unchecked_claims: int = 0

    def note(self, check: Callable[..., Violation | None], *arguments: object) -> None:
        try:
            if violation := check(*arguments):
                self.violations.append(violation)
        except Redacted:
            self.unchecked_claims += 1
        except Refused:
            pass  # The content itself is at fault, and its own stretch says so.

    def add(self, other: ContentFindings) -> None:
        self.violations += other.violations
        self.absent += other.absent
        self.unchecked_claims += other.unchecked_claims

    def conclude(self, history: History) -> Iterator[Violation]:
        yield from sorted(self.violations, key=lambda violation: violation.seq or 0)
        erased, commitments = history.state.custody.erased, history.state.chain.commitments
        for seq in sorted(erased.keys() ^ self.absent):
            if seq in erased:
                yield Violation("redaction", seq, "its content was redacted, and is still stored")
            elif fault := fault_in(seq, None, commitments.get(seq)):
                yield fault


class ContentAuditor:
    def __init__(self, snapshot: Snapshot) -> None:
        self.findings = ContentFindings()
        self._snapshot = snapshot

    def check(self, stretch: Stretch) -> None:
        findings, earlier = self.findings, stretch.earlier.by_seq()
        at_hand = self._small_and_sound(_read_before(stretch.start, stretch.claims), earlier)
        unseen = stretch.commitments.by_seq()
        for seq, salt, body in self._snapshot.contents(stretch.start, stretch.end):
            if fault := fault_in(seq, content := Content(salt, body), unseen.pop(seq, None)):
                findings.violations.append(fault)
            elif stretch.claims and len(body) < _KEPT_BYTES:
                at_hand[seq] = content
        findings.absent += unseen

        def read(seq: int) -> Content:
            if content := at_hand.get(seq):
                return content
            if (stored := self._snapshot.content(seq)) is None:
                raise Redacted(seq)
            return checked(seq, stored, earlier.get(seq) or stretch.commitments.get(seq))

        for claim in stretch.claims:
            findings.note(claim.check, read)

    def _small_and_sound(self, seqs: list[int], named: dict[int, str]) -> dict[int, Content]:
        rows = self._snapshot.small_contents(seqs[:STRETCH_EVENTS], _KEPT_BYTES)
        stored = ((seq, Content(salt, body)) for seq, salt, body in rows)
        return {seq: each for seq, each in stored if not fault_in(seq, each, named.get(seq))}


def check_content(history: History) -> Iterator[Violation]:
    """All content against its commitments, after a replay."""
    auditor, known = ContentAuditor(history.snapshot), history.state.chain.commitments
    for start, end in pairwise([None, *known.every(STRETCH_EVENTS), None]):
        auditor.check(Stretch.of(known, start, end))
    return auditor.findings.conclude(history)
