"""Carry the ledger's head to its anchors, and hold their receipts until a writer takes them."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ...adapters.anchors import folder, tsa, witness
from ...adapters.anchors.exchange import AnchorFailed
from ...domain.errors import InputError, VerificationError
from ...domain.ledger import merkle, streams
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.events import AnchorReceived
from ...domain.ledger.note import FormatError
from ...domain.ledger.receipts import Receipt
from ...domain.ledger.trust import check_extends
from ...domain.ledger.violations import Violation, refuse
from ..ledger.handle import Ledger
from ..ledger.reading import Reading
from ..ledger.transaction import Transaction
from ..ledger.writer import how_to_give_up, living_at
from .settings import Anchor, Authority, Folder, Witness

_WITNESS_TRIES = 4


class Fork(VerificationError):
    """An anchor holds a history of this ledger that the ledger does not extend."""

    def __init__(self, anchor: Anchor, detail: str) -> None:
        super().__init__(
            f"the {anchor.kind} {anchor.name} knows another history of this ledger: {detail}\n"
            "It was rolled back or rewritten, or its key signs elsewhere too. Find out which "
            "before you go on; `ralph restore` continues under a new origin."
        )


@dataclass(frozen=True)
class Delivery:
    kind: str
    anchor: str
    outcome: Literal["anchored", "up_to_date", "failed"]
    size: int | None = None
    error: str | None = None


class Courier:
    """`deliver` only reads the ledger, so it may run in one thread while another calls `record`."""

    def __init__(self, ledger: Ledger, anchors: Sequence[Anchor]) -> None:
        self._ledger = ledger
        self._anchors = anchors
        self._receipts: dict[tuple[str, str], Receipt] = {}
        """The newest of each anchor that this courier has brought back."""

    def deliver(self) -> list[Delivery]:
        """Raises `Fork`. An anchor that merely fails comes back as a `Delivery` that says so."""
        return [self._deliver(anchor) for anchor in self._anchors]

    def record(self, transaction: Transaction) -> None:
        """Append the receipts that the ledger lacks. One whose write fails is offered again."""
        recorded = transaction.state.custody.anchored_sizes
        for name, receipt in self._receipts.copy().items():
            if recorded.get(name, 0) < receipt.checkpoint.size:
                transaction.append(_event(receipt))

    def _deliver(self, anchor: Anchor) -> Delivery:
        name = anchor.kind, anchor.name
        with self._ledger.reading() as reading:
            head, last = _trusted_head(reading), self._last_given(reading, name)
            first_origin, earlier = reading.keys.origins[0], reading.keys.origins[:-1]
            if last and not _has_news(reading, last.size):
                return Delivery(*name, "up_to_date", last.size)
        try:
            match anchor:
                case Folder():
                    self._require_no_branch(earlier)
                    head, proof = self._deposit(anchor, first_origin), b""
                case Authority(url, roots):
                    proof = tsa.stamp(url, roots, head)
                case Witness():
                    known = last.size if last and last.origin == head.origin else 0
                    head, proof = self._have_cosigned(anchor, known)
        except (AnchorFailed, InputError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            failure = f"not anchored with the {anchor.kind} {anchor.name}: {cause}"
            return Delivery(*name, "failed", error=failure)
        self._receipts[name] = Receipt(*name, head, proof)
        return Delivery(*name, "anchored", head.size)

    def _last_given(self, reading: Reading, name: tuple[str, str]) -> Checkpoint | None:
        if name in self._receipts:
            return self._receipts[name].checkpoint
        last = None
        for *_, data in reading.snapshot.stream(streams.ANCHORS):
            with suppress(FormatError):
                receipt = Receipt.read(data)
                if (receipt.kind, receipt.anchor) == name:
                    last = receipt.checkpoint
        return last

    def _require_no_branch(self, earlier_origins: Sequence[str]) -> None:
        """A trial restore that shared the live ledger's folder would fail that ledger's audit."""
        for origin in earlier_origins:
            if original := living_at(self._ledger.keyring, origin):
                raise AnchorFailed(
                    f"this ledger was restored from one that is still at {original}, and a folder "
                    f"holds one history; {how_to_give_up(self._ledger.keyring, original)}"
                )

    def _deposit(self, anchor: Folder, first_origin: str) -> Checkpoint:
        # The folder is read first: another process may be adding a later checkpoint to it.
        shelved = folder.shelved(anchor.path, first_origin)
        largest = {each.checkpoint.origin: each.checkpoint.size for each in shelved}

        def alarm(violation: Violation) -> None:
            raise Fork(anchor, violation.detail)

        with self._ledger.reading() as reading:
            head = _trusted_head(reading)
            for each in shelved:
                if each.checkpoint.size == largest[each.checkpoint.origin]:
                    check_extends(each, reading.keys, reading.size, reading.root_at, alarm)
        folder.deposit(anchor.path, first_origin, head)
        return head

    def _have_cosigned(self, anchor: Witness, known: int) -> tuple[Checkpoint, bytes]:
        for _ in range(_WITNESS_TRIES):
            # Read afresh each time: another process may have shown the witness a later head.
            with self._ledger.reading() as reading:
                head = _trusted_head(reading)
                if known > head.size:
                    raise Fork(anchor, f"it has seen {known} events, and {head.size} are stored")
                proof = _consistency_proof(reading, known, head)
            try:
                return head, witness.add_checkpoint(anchor.url, anchor.key, known, proof, head)
            except witness.KnowsOtherSize as other:
                known = other.size
            except witness.KnowsOtherHistory:
                raise Fork(anchor, f"its first {known} events are not these") from None
        raise AnchorFailed("the size that it knows keeps changing")


def _trusted_head(reading: Reading) -> Checkpoint:
    if reading.head is None:
        raise VerificationError("no key is known for this ledger, so it cannot be anchored")
    return reading.head


def _has_news(reading: Reading, size: int) -> bool:
    """Receipts alone are no news, or each anchoring would call for the next."""
    return any(topic != "anchor.received" for *_, topic, _ in reading.snapshot.events(size))


def _consistency_proof(reading: Reading, old_size: int, head: Checkpoint) -> list[bytes]:
    """Checked here first, so that a damaged derived table is not taken for a fork."""
    proof = merkle.consistency_proof(old_size, head.size, reading.snapshot.subtree)
    old_root = reading.root_at(old_size)
    if old_root and not merkle.verify_consistency(old_size, head.size, proof, old_root, head.root):
        refuse(Violation("tree", None, "the stored tree is damaged; `ralph rebuild` mends it"))
    return proof


def _event(receipt: Receipt) -> AnchorReceived:
    return AnchorReceived(
        kind=receipt.kind,  # type: ignore[arg-type]  # Sealing checks it.
        anchor=receipt.anchor,
        checkpoint=bytes(receipt.checkpoint).decode(),
        receipt=b64encode(receipt.proof).decode() or None,
    )
