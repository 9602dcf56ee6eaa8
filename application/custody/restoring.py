"""Go on from a backup, a copy or a lost key: the same events, under a new origin and key."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...adapters import files
from ...adapters.keyring import Keyring, fresh_signer
from ...adapters.store.address import require_path
from ...adapters.store.sqlite import SqliteStore
from ...adapters.store.store import Store
from ...domain.errors import InputError, VerificationError
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.events import LedgerRestored
from ...domain.ledger.note import Signer, VerifierKey
from ...domain.ledger.succession import Succession
from ...domain.ledger.trust import Held, OutsideCheckpoint, Trust, is_by_any
from ...projections.state import LedgerState
from ..anchoring import settings
from ..auditing import examine, require_clean
from ..ledger import claims
from ..ledger.creation import check_origin, save_draft
from ..ledger.handle import Ledger, PathName
from ..ledger.transaction import Transaction
from ..ledger.writer import living_at, os_errors_named, publish
from .handover import handover
from .rotation import warn_of_stale_variable

_UNDONE = (
    "Any `redact` or `review withdraw` among the lost events is undone: the text and the result "
    "are back. Repeat each one before you run or export."
)


@dataclass(frozen=True)
class Restored:
    ledger: str
    origin: str
    vkey: str
    private_key_file: Path | None
    old_origin: str
    events: int
    """How many the source had."""
    lost_events: int
    loss_is_known: bool
    """False if no checkpoint was at hand, so that a loss could not have been seen."""
    endorsed: bool
    """Whether the old key vouches for the new. If not, verifiers must be given the new one."""
    note: str | None
    """What must be done again, if events were lost or may have been."""


def restore(ledger: Ledger, source: PathName, *, origin: str | None = None) -> Restored:
    """Make `ledger`, which must not exist yet, from a source that passes its audit."""
    if origin is not None:
        check_origin(origin)
    require_path(os.fspath(source), "write one with `ralph backup`, and restore from that")
    source_store, keyring = SqliteStore(Path(source)), ledger.keyring
    if not files.is_file(source_store.path):
        raise InputError(f"{source} is not a file; name a backup, or a copy of a ledger")
    with os_errors_named():
        with ledger.store.creating() as draft:
            if draft is None:
                other = "an empty database" if ledger.store.is_shared else "another place"
                raise InputError(
                    f"{ledger.store} exists, and restore never overwrites; "
                    f"{'move it away, or ' if ledger.path else ''}name {other} with --db"
                )
            # It is the copy that is audited, so the source cannot change once it has passed.
            with source_store.snapshot() as snapshot:
                draft.fill_from(snapshot, known_as=ledger.store)
            state, known, ahead = _audited(ledger, draft, source)
            keys, size = state.custody.keys, state.chain.tree.size
            old_origin, lost = keys.origin, keys.loss(size, (each.checkpoint for each in ahead))
            old, new = _old_signer(ledger, keys), _new_signer(ledger, keys, origin)
            last = tuple(bytes(checkpoint).decode() for checkpoint in _newest_of_each(known))
            transaction = Transaction(state, None, ledger.actor)
            transaction.append(
                LedgerRestored(**handover(state, old, new), last_checkpoints=last, lost_events=lost)
            )
            keyring.keep(new)
            keyring.record_first_origin(new.key.name, keys.origins[0])
            head = save_draft(ledger, draft, transaction, new)
            # Otherwise this restore is the home folder's only sign of the loss.
            if lost == keys.loss(size, (c.checkpoint for c in ahead if c.held is Held.AT_HOME)):
                keyring.record_beginning(head)
        publish(keyring, head)
    file = keyring.key_file(new.key)
    if file.exists():
        warn_of_stale_variable(ledger, file)
    return Restored(
        ledger=str(ledger.store),
        origin=new.key.name,
        vkey=str(new.key),
        private_key_file=file if file.exists() else None,
        old_origin=old_origin,
        events=size,
        lost_events=lost,
        loss_is_known=bool(known),
        endorsed=old is not None,
        note=_UNDONE if lost or not known else None,
    )


def require_fresh_budget(state: LedgerState) -> None:
    """Before a run starts. Events that were lost took the record of their spend with them."""
    loss, budget = state.custody.last_loss, state.campaign.budget
    if loss is not None and (budget is None or budget.seq < loss):
        raise InputError(
            "events were lost before this ledger was restored, and with them the record of what "
            "they spent; check your provider's bill, then set the caps again with `ralph budget`"
        )


def _audited(
    ledger: Ledger, copy: Store, source: PathName
) -> tuple[LedgerState, list[Checkpoint], list[OutsideCheckpoint]]:
    """The state, the checkpoints known of what is left behind, and those of them that are ahead."""
    with copy.snapshot() as snapshot:
        keys, size = claims.succession(snapshot), snapshot.size()
        trust = _all_known(ledger, keys, size)
        ahead = [each for each in trust.checkpoints if _shows_loss(each, keys, size)]
        lost = {each.source for each in ahead}
        # What lies in an earlier loss is no reason to refuse, even if it was named by hand.
        held = [replace(c, held=Held.IN_FOLDER) for c in trust.checkpoints if c.source not in lost]
        findings, history = examine(snapshot, replace(trust, checkpoints=held))
    require_clean(findings, f"restore refused, because {source} does not verify")
    _require_signed(ahead, [*trust.keys, *(tenure.key for tenure in keys.tenures)], ledger.keyring)
    history.state.forget_changes()
    known = ahead + [each for each in held if each.checkpoint.origin == keys.origin]
    return history.state, [each.checkpoint for each in known], ahead


def _all_known(ledger: Ledger, keys: Succession, size: int) -> Trust:
    """Given keys narrow whom to trust. They never hide a checkpoint that would show a loss."""
    if not keys:
        return Trust()
    keyring = ledger.keyring
    at_home = [*keyring.outside(keys.origin), *_of_lost_relatives(ledger, keys, size)]
    trust = ledger.trust_in(keys) | Trust(checkpoints=at_home) | settings.trusted(ledger, keys)
    return replace(trust, occupant=None)


def _of_lost_relatives(ledger: Ledger, keys: Succession, size: int) -> Iterator[OutsideCheckpoint]:
    """Other restores of the same ledger may have done work, and been lost in their turn."""
    keyring = ledger.keyring
    origins = {key.name for key in keyring.family_keys(keys.origins[0])} - {keys.origin}
    for origin in sorted(origins):
        for outside in keyring.outside(origin):
            last = outside.checkpoint
            only_a_drill = keyring.is_beginning(last) and last.size <= size + 1
            if not only_a_drill and living_at(keyring, origin) in (None, str(ledger.store)):
                yield outside


def _require_signed(
    ahead: Sequence[OutsideCheckpoint], known: Sequence[VerifierKey], keyring: Keyring
) -> None:
    """A loss is recorded for good, and only a signature shows that its events ever existed."""
    for outside in ahead:
        checkpoint = outside.checkpoint
        if not is_by_any(checkpoint, (*known, *keyring.public_keys(checkpoint.origin))):
            raise VerificationError(
                f"restore refused, because {outside.source} claims {checkpoint.size} events of "
                f"{checkpoint.origin}, but no known key signed it; if a rotation or a restore "
                "among the lost events brought in its key, pass that key too with --key"
            )


def _shows_loss(outside: OutsideCheckpoint, keys: Succession, size: int) -> bool:
    """A stranger's checkpoint, passed by mistake, is left to fail the audit."""
    if not keys or (outside.held is Held.BY_HAND and outside.checkpoint.origin not in keys.origins):
        return False
    return keys.missing_from(size, outside.checkpoint) > 0


def _newest_of_each(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    by_size = sorted(checkpoints, key=lambda checkpoint: checkpoint.size)
    return list({checkpoint.origin: checkpoint for checkpoint in by_size}.values())


def _old_signer(ledger: Ledger, keys: Succession) -> Signer | None:
    try:
        return ledger.keyring.signer(keys.key)
    except VerificationError:
        return None


def _new_signer(ledger: Ledger, keys: Succession, origin: str | None) -> Signer:
    origin = origin or f"{keys.origins[0][:180]}/{os.urandom(4).hex()}"
    if origin in keys.origins or keys.disclosed(origin):
        raise InputError(f"the ledger has had the origin {origin} before; choose a new one")
    signer = ledger.keyring.new_signer(origin)
    # A supplied key that the source never saw may have been rotated in since, and then stolen.
    given = (key for key in ledger.given.trust.keys if key.name in keys.origins)
    former = {key.public for key in (*ledger.keyring.family_keys(keys.origins[0]), *given)}
    is_used = keys.has_had(signer.key) or signer.key.public in former
    return fresh_signer(origin) if is_used else signer
