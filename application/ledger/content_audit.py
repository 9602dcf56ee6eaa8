"""Check the events' content, and what they claim of that content.

The replay cuts the log into stretches that each carry all that their checks need. So a large
audit can hand them to a second process, which runs this very code on its own view of the store.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from ...adapters.store.snapshot import Snapshot
from ...domain.ledger.content import Commitments, Content, Read, Redacted, checked, fault_in
from ...domain.ledger.violations import Refused, Violation

if TYPE_CHECKING:
    from .history import History

STRETCH_EVENTS = 500
# What a stretch's claims will read again is kept at hand, unless it is larger than this.
_KEPT_BYTES = 16_000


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
    earlier: dict[int, str | None]
    """The commitments to what the claims read from before `start`."""

    @classmethod
    def of(
        cls, known: Commitments, start: int | None, end: int | None, claims: Sequence[Claim] = ()
    ) -> Self:
        read = {seq for claim in claims for seq in claim.reads() if start and seq < start}
        return cls(start, end, known.between(start, end), claims, {s: known.get(s) for s in read})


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

    def add(self, other: "ContentFindings") -> None:
        self.violations += other.violations
        self.absent += other.absent
        self.unchecked_claims += other.unchecked_claims

    def conclude(self, history: "History") -> Iterator[Violation]:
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
        findings, at_hand = self.findings, self._small_and_sound(stretch.earlier)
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
            return checked(seq, stored, stretch.earlier.get(seq) or stretch.commitments.get(seq))

        for claim in stretch.claims:
            findings.note(claim.check, read)

    def _small_and_sound(self, wanted: dict[int, str | None]) -> dict[int, Content]:
        rows = self._snapshot.small_contents([*wanted][:STRETCH_EVENTS], _KEPT_BYTES)
        stored = ((seq, Content(salt, body)) for seq, salt, body in rows)
        return {seq: each for seq, each in stored if not fault_in(seq, each, wanted.get(seq))}


def check_content(history: "History") -> Iterator[Violation]:
    """All content against its commitments, after a replay."""
    auditor, chain = ContentAuditor(history.snapshot), history.state.chain
    for start, end in pairwise([None, *chain.commitments.every(STRETCH_EVENTS), None]):
        auditor.check(Stretch.of(chain.commitments, start, end))
    return auditor.findings.conclude(history)
