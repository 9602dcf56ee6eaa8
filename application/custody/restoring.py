"""Go on from a backup, a copy or a lost key: the same events, under a new origin and key."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...adapters.keyring import fresh_signer
from ...adapters.store.sqlite import SqliteStore
from ...domain.errors import InputError, VerificationError
from ...domain.ledger.checkpoint import Checkpoint
from ...domain.ledger.events import LedgerRestored
from ...domain.ledger.note import Signer
from ...domain.ledger.succession import Succession
from ...domain.ledger.trust import Held, OutsideCheckpoint, Trust
from ...projections.state import LedgerState
from ..anchoring import settings
from ..auditing import examine, require_clean
from ..ledger import claims
from ..ledger.creation import check_origin, save_draft
from ..ledger.handle import Ledger, PathName
from ..ledger.transaction import Transaction
from ..ledger.writer import os_errors_named, publish
from .handover import handover


@dataclass(frozen=True)
class Restored:
    ledger: Path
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


def restore(ledger: Ledger, source: PathName, *, origin: str | None = None) -> Restored:
    """Make `ledger`, which must not exist yet, from a source that passes its audit."""
    if origin is not None:
        check_origin(origin)
    source_store, keyring = SqliteStore(Path(source)), ledger.keyring
    if not source_store.path.is_file():
        raise InputError(f"{source} is not a file; name a backup, or a copy of a ledger")
    with os_errors_named():
        with ledger.store.creating() as draft:
            if draft is None:
                raise InputError(
                    f"{ledger.path} exists, and restore never overwrites; move it away, or name "
                    "another place with --db"
                )
            # It is the copy that is audited, so the source cannot change once it has passed.
            source_store.copy_into(draft, known_as=ledger.path)
            state, known, ahead = _audited(ledger, draft, source)
            keys, size = state.custody.keys, state.chain.tree.size
            old_origin, lost = keys.origin, keys.loss(size, ahead)
            old, new = _old_signer(ledger, keys), _new_signer(ledger, keys, origin)
            last = tuple(bytes(checkpoint).decode() for checkpoint in _newest_of_each(known))
            transaction = Transaction(state, None, ledger.actor)
            transaction.append(
                LedgerRestored(**handover(state, old, new), last_checkpoints=last, lost_events=lost)
            )
            keyring.keep(new)
            keyring.record_first_origin(new.key.name, keys.origins[0])
            head = save_draft(ledger, draft, transaction, new)
        publish(keyring, head)
    file = keyring.key_file(new.key)
    return Restored(
        ledger=ledger.path,
        origin=new.key.name,
        vkey=str(new.key),
        private_key_file=file if file.exists() else None,
        old_origin=old_origin,
        events=size,
        lost_events=lost,
        loss_is_known=bool(known),
        endorsed=old is not None,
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
    ledger: Ledger, copy: SqliteStore, source: PathName
) -> tuple[LedgerState, list[Checkpoint], list[Checkpoint]]:
    """The state, the checkpoints known of what is left behind, and those of them that are ahead."""
    with copy.snapshot() as snapshot:
        keys, size = claims.succession(snapshot), snapshot.size()
        trust = _all_known(ledger, keys)
        ahead = [each for each in trust.checkpoints if _shows_loss(each, keys, size)]
        lost = {each.source for each in ahead}
        held = [each for each in trust.checkpoints if each.source not in lost]
        findings, history = examine(snapshot, replace(trust, checkpoints=held))
    require_clean(findings, f"restore refused, because {source} does not verify")
    history.state.forget_changes()
    known = ahead + [each for each in held if each.checkpoint.origin == keys.origin]
    return history.state, [each.checkpoint for each in known], [each.checkpoint for each in ahead]


def _all_known(ledger: Ledger, keys: Succession) -> Trust:
    """Given keys narrow whom to trust. They never hide a checkpoint that would show a loss."""
    if not keys:
        return Trust()
    keyring, origins = ledger.keyring, [keys.origin]
    # An earlier restore of the same ledger may have lived here, and been lost in its turn.
    occupant = keyring.occupant(ledger.path)
    if occupant and keyring.first_origin(occupant) == keys.origins[0]:
        origins.append(occupant)
    at_home = Trust(checkpoints=[each for origin in origins for each in keyring.outside(origin)])
    trust = ledger.trust_in(keys) | at_home | settings.trusted(ledger, keys)
    return replace(trust, expected_origin=None)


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
    return fresh_signer(origin) if keys.has_had(signer.key) else signer
