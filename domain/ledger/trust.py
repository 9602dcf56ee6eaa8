"""When a ledger's head may be believed. The rules, in the order that they are checked:

1. The ledger is the one that was last written at its path, if one was.
2. The head is exactly one well-formed checkpoint, signed by the newest key that the log names.
3. Each key change was made at that very point of this history.
4. A key that was ended signed nothing but the history of the checkpoint that ends it.
5. The newest key is known from outside the database, or an unbroken line of endorsements leads to
   it from one that is. A log cannot vouch for itself, and an ended key endorses only within its
   checkpoint.
6. The head covers exactly the events that are stored: there is no unsigned tail.
7. Every outside checkpoint is the tree as it stood at that size, signed by the key then in force,
   or else lies within a loss that a restore has disclosed.

`succession` says what makes a key change well-formed, and `receipts` what an anchor's word proves.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from .checkpoint import Checkpoint
from .note import FormatError, VerifierKey
from .succession import Succession, Tenure
from .violations import Report, Violation

RootAt = Callable[[int], bytes | None]
"""The tree's root at a size, or None if that cannot be told."""


class Assurance(StrEnum):
    ANCHORED = "anchored"
    SIGNED = "signed"
    NONE = "none"


class Held(Enum):
    AT_HOME = auto()
    """Beside the private key, so it is no anchor: whoever holds the key can replace it."""
    IN_FOLDER = auto()
    """Among the anchors of this ledger and of every restore of it."""
    BY_HAND = auto()


@dataclass(frozen=True)
class OutsideCheckpoint:
    source: str
    checkpoint: Checkpoint
    held: Held = Held.BY_HAND
    written_at: str | None = None
    """Where its ledger was last written, if that is not the file at hand."""


@dataclass(frozen=True)
class Occupant:
    """The ledger that was last written at a path."""

    origin: str
    record: str
    """The file that says so."""


@dataclass(frozen=True)
class EndedKey:
    key: VerifierKey
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Trust:
    """All that is known of a ledger from outside its database."""

    keys: Sequence[VerifierKey] = ()
    checkpoints: Sequence[OutsideCheckpoint] = ()
    occupant: Occupant | None = None
    ended: Sequence[EndedKey] = ()
    witnesses: Sequence[VerifierKey] = ()
    tsa_roots: Sequence[bytes] = ()
    """Certificates, in DER."""

    def __or__(self, other: Trust) -> Trust:
        return Trust(
            (*self.keys, *other.keys),
            (*self.checkpoints, *other.checkpoints),
            self.occupant or other.occupant,
            (*self.ended, *other.ended),
            (*self.witnesses, *other.witnesses),
            (*self.tsa_roots, *other.tsa_roots),
        )

    def ends_of(self, key: VerifierKey) -> list[Checkpoint]:
        # A stolen key is stolen under any name.
        return [end.checkpoint for end in self.ended if end.key.public == key.public]


def check_head(
    heads: Sequence[object],
    keys: Succession,
    size: int,
    root_at: RootAt,
    trust: Trust,
    report: Report,
) -> Checkpoint | None:
    """Apply the rules to a log of `size` events. Returns the head if it is signed and trusted."""
    if not keys:
        report(Violation("genesis", 0, "it does not name the ledger's origin and first key"))
        return None
    if (last := trust.occupant) and last.origin != keys.origin:
        detail = (
            f"this is {keys.origin}, but the ledger last written here was {last.origin}; if it "
            f"was replaced on purpose, remove {last.record}"
        )
        report(Violation("origin", 0, detail))
    head = _signed_head(heads, keys.key, size, report)
    _check_changes_belong(keys, size, root_at, report)
    within_ends = _check_ended_keys(keys, size, root_at, trust, report)
    trusted = within_ends and _check_key_is_trusted(keys, trust, report)
    if head:
        _check_covers(head, size, root_at(size), report)
    for outside in trust.checkpoints:
        check_extends(outside, keys, size, root_at, report)
    return head if trusted else None


def check_checkpoint(
    checkpoint: Checkpoint, keys: Succession, trust: Trust, report: Report
) -> bool:
    """Rules 2 to 5 with no ledger at hand: whether `keys.key` signed it, and is trusted."""

    def root_at(size: int) -> bytes | None:
        return checkpoint.root if size == checkpoint.size else None

    alone = replace(trust, checkpoints=(), occupant=None)
    return bool(check_head([bytes(checkpoint)], keys, checkpoint.size, root_at, alone, report))


def _signed_head(
    heads: Sequence[object], key: VerifierKey, size: int, report: Report
) -> Checkpoint | None:
    if len(heads) != 1 or not isinstance(heads[0], bytes):
        problem = "the head table does not hold exactly one signed note"
    else:
        try:
            head = Checkpoint.parse(heads[0])
            if _is_by(head, key) and len(head.note.signatures) == 1:
                return head
            problem = "the head is not signed by the ledger's key alone"
        except FormatError as error:
            problem = f"the head is malformed: {error}"
    report(Violation("head_signature", size - 1, problem))
    return None


def _check_changes_belong(keys: Succession, size: int, root_at: RootAt, report: Report) -> None:
    for tenure in keys.tenures[1:]:
        if tenure.seq >= size or root_at(tenure.seq) not in (None, tenure.root):
            report(Violation("key_change", tenure.seq, "it was signed for another history"))


def _check_ended_keys(
    keys: Succession, size: int, root_at: RootAt, trust: Trust, report: Report
) -> bool:
    successors: list[Tenure | None] = [*keys.tenures[1:], None]
    within = True
    for tenure, successor in zip(keys.tenures, successors, strict=True):
        for end in trust.ends_of(tenure.key):
            # The root that a key change claims will do only where the old key's endorsement does
            # not count, since the claim then stands or falls with a key known from outside.
            claimed = successor.root if successor and successor.seq == end.size else None
            if (successor.seq if successor else size) > end.size:
                detail = f"the key {tenure.key} was ended before this event, yet still in force"
            elif successor is None and size < end.size:
                detail = (
                    f"this copy stops at {size} events, before the checkpoint of {end.size} at "
                    f"which {tenure.key} was ended, so the two cannot be compared; audit a newer "
                    "copy"
                )
            elif (root_at(end.size) or claimed) != end.root:
                detail = f"this history is not proven to be the one at which {tenure.key} was ended"
            else:
                continue
            report(Violation("ended_key", min(end.size, size), detail))
            within = False
    return within


def _check_key_is_trusted(keys: Succession, trust: Trust, report: Report) -> bool:
    for index, tenure in reversed(list(enumerate(keys.tenures))):
        if tenure.key in trust.keys:
            return True
        ends = trust.ends_of(keys.tenures[index - 1].key) if index else []
        if not tenure.endorsed or any(tenure.seq >= end.size for end in ends):
            break
    what = "its new key has no endorsement that counts, and" if tenure.seq else "its key"
    stranger = "is none of the keys that you trust" if trust.keys else "is not one that you trust"
    detail = f"{what} {stranger}; if its owner has confirmed it to you, pass --key "
    report(Violation("untrusted_key", tenure.seq, f"{detail}'{tenure.key}'"))
    return False


def _check_covers(head: Checkpoint, size: int, root: bytes | None, report: Report) -> None:
    if head.size != size:
        detail = f"the head signs {head.size} events, but {size} are stored"
        report(Violation("head_size", min(head.size, size), detail))
    elif head.root != root:
        report(Violation("head_root", size - 1, "the events up to here are not the signed ones"))


def check_extends(
    outside: OutsideCheckpoint, keys: Succession, size: int, root_at: RootAt, report: Report
) -> bool:
    """Rule 7. Returns whether the checkpoint is proven to be part of this history."""
    known, source = outside.checkpoint, outside.source
    held = keys.held_of(known.origin, size)
    if disclosed := keys.loss_around(size, known):
        if known.size == disclosed.size and known.root != disclosed.root:
            report(Violation("fork", held, f"the loss that was disclosed is not that in {source}"))
    elif known.origin not in keys.origins:
        detail = f"{source} is of {known.origin}, which this ledger neither is nor continues"
        report(Violation("checkpoint", 0, detail))
    elif known.size > held:
        detail = f"{source} covers {known.size} events, but only {held} of them are stored"
        if outside.written_at:
            detail += (
                f"; the ledger was last written at {outside.written_at}, so this may be an older "
                "copy, which --key reads on its own"
            )
        report(Violation("rollback", held, detail))
    elif known.root != root_at(known.size):
        detail = f"the history up to here is not the one in {source}"
        report(Violation("fork", max(known.size - 1, 0), detail))
    elif not _is_by(known, keys.signer_at(known.size)):
        report(Violation("checkpoint", 0, f"{source} is not signed by the ledger's key"))
    else:
        return True
    return False


def is_by_any(checkpoint: Checkpoint, keys: Sequence[VerifierKey]) -> bool:
    return any(_is_by(checkpoint, key) for key in keys)


def _is_by(checkpoint: Checkpoint, key: VerifierKey) -> bool:
    return checkpoint.origin == key.name and checkpoint.note.is_signed_by(key)
