"""When a ledger's head may be believed. The rules, in the order that they are checked:

1. The ledger is the one that was last written at its path, if one was.
2. The head is exactly one well-formed checkpoint, signed by the key that the log names.
3. That key is also known from outside the database. A log cannot vouch for itself.
4. The head covers exactly the events that are stored: there is no unsigned tail.
5. Every outside checkpoint is signed by that key, and is the tree as it stood at that size.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from .checkpoint import Checkpoint
from .note import FormatError, VerifierKey
from .violations import Report, Violation


class Assurance(StrEnum):
    SIGNED = "signed"
    NONE = "none"


@dataclass(frozen=True)
class OutsideCheckpoint:
    source: str
    checkpoint: Checkpoint


@dataclass(frozen=True)
class Trust:
    """All that is known of a ledger from outside its database."""

    keys: Sequence[VerifierKey] = ()
    checkpoints: Sequence[OutsideCheckpoint] = ()
    expected_origin: str | None = None


def check_head(
    heads: Sequence[object],
    key: VerifierKey | None,
    size: int,
    root_at: Callable[[int], bytes | None],
    trust: Trust,
    report: Report,
) -> Checkpoint | None:
    """Apply the rules to a log of `size` events. Returns the head if it is signed and trusted."""
    if key is None:
        report(Violation("genesis", 0, "it does not name the ledger's origin and first key"))
        return None
    if trust.expected_origin not in (None, key.name):
        detail = f"this is {key.name}, but the ledger last written here was {trust.expected_origin}"
        report(Violation("origin", 0, detail))
    head = _signed_head(heads, key, size, report)
    trusted = key in trust.keys
    if not trusted:
        detail = f"its key is not one that you trust; if you have confirmed it, pass --key '{key}'"
        report(Violation("untrusted_key", 0, detail))
    if head:
        _check_covers(head, size, root_at(size), report)
    for outside in trust.checkpoints:
        _check_extends(outside, key, size, root_at, report)
    return head if trusted else None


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


def _check_covers(head: Checkpoint, size: int, root: bytes | None, report: Report) -> None:
    if head.size != size:
        detail = f"the head signs {head.size} events, but {size} are stored"
        report(Violation("head_size", min(head.size, size), detail))
    elif head.root != root:
        report(Violation("head_root", size - 1, "the events up to here are not the signed ones"))


def _check_extends(
    outside: OutsideCheckpoint,
    key: VerifierKey,
    size: int,
    root_at: Callable[[int], bytes | None],
    report: Report,
) -> None:
    known = outside.checkpoint
    if not _is_by(known, key):
        report(Violation("checkpoint", 0, f"{outside.source} is not signed by the ledger's key"))
    elif known.size > size:
        detail = f"{outside.source} covers {known.size} events, but only {size} are stored"
        report(Violation("rollback", size, detail))
    elif known.root != root_at(known.size):
        detail = f"the history up to here is not the one in {outside.source}"
        report(Violation("fork", known.size - 1, detail))


def _is_by(checkpoint: Checkpoint, key: VerifierKey) -> bool:
    return checkpoint.origin == key.name and checkpoint.note.is_signed_by(key)
