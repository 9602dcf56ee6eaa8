"""Hold the ledger's redactions and anchors against the history that the replay gives."""

from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from ...domain.ledger.note import FormatError
from ...domain.ledger.receipts import Receipt, check_receipt
from ...domain.ledger.trust import Held, OutsideCheckpoint, check_extends
from ...domain.ledger.violations import Violation
from .history import History
from .reading import damage_named

# The engines' own streams. A prompt or a policy is nobody's personal data, and is never erased.
_ERASABLE = ("job/", "loop/")


@dataclass(frozen=True)
class Anchored:
    kind: str
    """`witness`, `tsa`, or `checkpoint` for one that the auditor holds."""
    anchor: str
    size: int
    at: str | None = None
    """By the anchor's own clock."""


@dataclass(frozen=True)
class NotCompared:
    source: str
    size: int
    finding: str = "in a disclosed loss, not compared"


def check_redactions(history: History) -> Iterator[Violation]:
    def event(seq: int) -> dict[str, object]:
        with damage_named(seq):
            return dict(orjson.loads(history.snapshot.event_bytes(seq) or b""))

    for seq in sorted(set(history.state.custody.erased.values())):
        redaction = orjson.loads(history.snapshot.event_bytes(seq) or b"")
        subject = redaction["subject"]
        if not subject.startswith(_ERASABLE):
            yield Violation("redaction", seq, "only the content of a job or a loop may be erased")
        for erased in redaction["erased"]:
            target = event(erased["seq"])
            if (target.get("stream"), target.get("content")) != (subject, erased["commitment"]):
                detail = f"event {erased['seq']} is not the one that it claims to erase"
                yield Violation("redaction", seq, detail)


def check_anchors(anchored: list[Anchored], history: History) -> Iterator[Violation]:
    """Adds to `anchored` what the checkpoints given and the trusted receipts prove."""
    if not history.keys:
        return
    given = (each for each in history.trust.checkpoints if each.held is not Held.AT_HOME)
    for outside in sorted(given, key=lambda each: -each.checkpoint.size):
        # Those that are not part of this history were reported with the head.
        if _is_in_history(history, outside):
            anchored.append(Anchored("checkpoint", outside.source, outside.checkpoint.size))
            break
    newest: dict[tuple[str, str], Anchored] = {}
    for seq in history.state.custody.anchors:
        try:
            receipt = Receipt.read(history.snapshot.event_bytes(seq) or b"")
            seen = check_receipt(receipt, history.trust)
        except FormatError as error:
            yield Violation("anchor", seq, str(error))
            continue
        name, size = (receipt.kind, receipt.anchor), receipt.checkpoint.size
        if not _is_in_history(history, OutsideCheckpoint(receipt.anchor, receipt.checkpoint)):
            yield Violation("anchor", seq, f"{receipt.anchor} was given another history than this")
        elif seen and (name not in newest or newest[name].size < size):
            newest[name] = Anchored(*name, size, f"{seen:%Y-%m-%dT%H:%M:%SZ}")
    anchored.extend(newest.values())


def check_lost_checkpoints(passed_over: list[NotCompared], history: History) -> Iterator[Violation]:
    """An anchor folder keeps those of lost events for good. To name one is to ask about it."""
    size = history.state.chain.tree.size
    for outside in history.trust.checkpoints if history.keys else ():
        if history.keys.loss_around(size, outside.checkpoint):
            lost = NotCompared(outside.source, outside.checkpoint.size)
            passed_over.append(lost)
            if outside.held is Held.BY_HAND:
                detail = f"{lost.source} is {lost.finding}: this history does not hold its events"
                yield Violation("lost_checkpoint", None, detail)


def _is_in_history(history: History, outside: OutsideCheckpoint) -> bool:
    size = history.state.chain.tree.size
    return check_extends(outside, history.keys, size, history.root_at, lambda _: None)
