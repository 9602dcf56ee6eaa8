"""The write path. A writer verifies and folds the whole log once, before it takes any lock. Then:

1. Take the write lock, catch up on what others appended, and check the signed head.
2. Decide, from the folded state and never from a table.
3. Append, extend the tree, update the projections and sign the new head.
4. Commit durably. Only then may the caller cause a side effect.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ...adapters import files
from ...adapters.keyring import Keyring
from ...adapters.store.address import is_url
from ...adapters.store.event_log import EventLog
from ...adapters.store.snapshot import Snapshot
from ...adapters.store.sqlite import SqliteStore
from ...adapters.store.sqlite.connection import has_pending_wal
from ...domain.errors import RalphError, StorageError, VerificationError
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.note import Signer
from ...domain.ledger.trust import OutsideCheckpoint, Trust, check_head
from ...domain.ledger.violations import Violation, refuse
from ...projections.state import LedgerState
from . import claims
from .history import History
from .transaction import Transaction

if TYPE_CHECKING:
    from .handle import Ledger


@dataclass
class _Verified:
    state: LedgerState
    head: Checkpoint
    signer: Signer


class Writer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._log = EventLog(ledger.store)
        self._identity = ledger.store.identity()
        self._verified: _Verified | None = None
        self._unpublished: Checkpoint | None = None
        self._last_head: Checkpoint | None = None

    @contextmanager
    def transaction(self, actor: str) -> Iterator[Transaction]:
        with os_errors_named():
            self._require_same_file()
            verified = self._verified = self._verified or self._verify()
            with self._log.locked() as stored:
                # Memory runs ahead of the store from here. After any failure it is folded again.
                self._verified = None
                self._catch_up(verified, stored)
                self._follow_key(verified)
                transaction = Transaction(verified.state, stored, actor)
                try:
                    yield transaction
                except RalphError:
                    self._verified = None if transaction.events else verified
                    raise
                if transaction.events:
                    self._follow_key(verified)
                    verified.head = transaction.save(self._log, verified.signer)
            self._verified, self._last_head = verified, verified.head
            if transaction.events:
                self._unpublished = verified.head

    def adopt(self, history: History) -> None:
        """Start from the state of a clean audit, and not from a second pass over the log."""
        with os_errors_named():
            self._require_its_wal(history.keys.origin)
            self._verified = self._take_over(history)

    def publish(self) -> None:
        """Move the outside checkpoint up to this writer's last commit."""
        if self._unpublished:
            publish(self._ledger.keyring, self._unpublished)
            self._unpublished = None

    def close(self) -> None:
        # What was committed is already durable in the WAL; folding that in is only tidiness.
        with suppress(StorageError, OSError):
            self._log.release()

    def _verify(self) -> _Verified:
        trust = self._ledger.trust()
        if self._last_head:  # A failover can lose commits that the outside checkpoint never saw.
            seen = OutsideCheckpoint("the last head that this process saw", self._last_head)
            trust |= Trust(checkpoints=[seen])
        with self._ledger.store.snapshot() as snapshot:
            if keys := claims.succession(snapshot):
                self._require_its_wal(keys.origin)
                if self._ledger.store.is_shared and not trust.occupant:
                    # A new host is told of the key that it lacks, and not to pass --key.
                    self._ledger.keyring.signer(keys.key)
            history = History(snapshot, trust)
            for difference in snapshot.schema_differences():
                refuse(Violation("schema", None, difference))
            history.fold()
        return self._take_over(history)

    def _take_over(self, history: History) -> _Verified:
        assert history.key is not None and history.head is not None
        state = history.state
        state.forget_changes()
        signer = self._ledger.keyring.signer(history.key)
        self._claim_place(signer)
        self._unpublished = history.head  # The writer before may have died, or found no room.
        return _Verified(state, history.head, signer)

    def _catch_up(self, verified: _Verified, stored: Snapshot) -> None:
        state, heads = verified.state, stored.heads()
        chain, size = state.chain, stored.size()
        if size == chain.next_seq and heads == [bytes(verified.head)]:
            return
        if size < chain.next_seq:
            detail = f"{chain.next_seq} events were stored a moment ago, and now only {size} are"
            refuse(Violation("rollback", size, detail))
        state.fold(islice(self._log.since(chain.next_seq), size - chain.next_seq), refuse)
        keys, trust = state.custody.keys, Trust([verified.signer.key])
        head = check_head(heads, keys, chain.tree.size, chain.root_at, trust, refuse)
        assert head is not None
        if size != head.size:
            refuse(Violation("head_size", head.size, "events are stored past the signed head"))
        verified.head = head
        state.forget_changes()

    def _follow_key(self, verified: _Verified) -> None:
        """The key may have been rotated, by another writer or by this very transaction."""
        key = verified.state.custody.keys.key
        if key != verified.signer.key:
            verified.signer = self._ledger.keyring.signer(key)

    def _require_same_file(self) -> None:
        store = self._ledger.store
        if not store.is_still(self._identity):
            raise VerificationError(f"{store} was moved, removed or replaced while it was open")

    def _require_its_wal(self, origin: str) -> None:
        former = self._ledger.keyring.recorded_place(origin)
        if (
            former
            and not (is_url(former) or Path(former).exists())
            and has_pending_wal(Path(former))
        ):
            raise VerificationError(
                f"{self._ledger.store} was moved without {former}-wal, which may hold its last "
                "writes; move the ledger back, or move that file along once no run is using it"
            )

    def _claim_place(self, signer: Signer) -> None:
        """Writing to a copy while its original lives would sign two histories."""
        keyring, store, origin = self._ledger.keyring, self._ledger.store, signer.key.name
        original = living_at(keyring, origin)
        if original and not self._is(original, origin):
            raise VerificationError(
                f"{store} is a copy of {original}, and writing to both would fork the log; write "
                "to that one, or give the copy an origin of its own with `ralph restore`; "
                f"{how_to_give_up(keyring, original)}"
            )
        keyring.keep(signer)
        record_place(self._ledger, origin, self._identity)

    def _is(self, place: str, origin: str) -> bool:
        """Whether that is this very ledger, perhaps under another name."""
        store, keyring = self._ledger.store, self._ledger.keyring
        if is_url(place):
            return place == str(store) or keyring.recorded_database(origin) == self._identity
        return store.path is not None and store.path.samefile(place)


def record_place(ledger: Ledger, origin: str, identity: str) -> None:
    ledger.keyring.record_place(origin, str(ledger.store))
    if ledger.store.is_shared:
        ledger.keyring.record_database(origin, identity)


def publish(keyring: Keyring, head: Checkpoint) -> None:
    try:
        keyring.advance(head)
    except OSError as error:
        raise StorageError(
            f"the ledger has recorded everything, but its checkpoint in {keyring.home} is behind: "
            f"{error.strerror or error}; once that is put right, the next write brings it up"
        ) from error


def living_at(keyring: Keyring, origin: str) -> str | None:
    """Where the ledger of this origin was last written, if it is still there."""
    recorded = keyring.recorded_place(origin)
    if recorded and is_url(recorded):  # No login is kept for it, so it is presumed to live.
        return recorded if keyring.occupant(recorded) == origin else None
    if recorded and files.is_file(Path(recorded)):
        with suppress(RalphError), SqliteStore(Path(recorded)).snapshot() as snapshot:
            keys = claims.succession(snapshot)
            return recorded if keys and keys.origin == origin else None
    return None


def how_to_give_up(keyring: Keyring, place: str) -> str:
    """What makes `living_at` pass over it."""
    step = f"remove {keyring.occupant_file(place)}" if is_url(place) else "move it away"
    return f"if that one is given up for good, {step}"


@contextmanager
def os_errors_named() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"{error.filename or 'the disk'}: {error.strerror or error}") from error
