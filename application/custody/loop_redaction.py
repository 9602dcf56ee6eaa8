"""Erase all that a loop's people and agents wrote. Its events stay, and still tell its course."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...adapters.loop import lock
from ...domain.errors import InputError
from ...domain.loop.contents import Charter
from ...domain.loop.state import Loop
from ...domain.loop.terms import SKILL_FOLDER
from ..ledger.handle import Ledger
from ..ledger.transaction import Transaction
from .erasure import check_reason, erase
from .redaction import UNAFFECTED


@dataclass(frozen=True)
class LoopRedaction:
    loop: str
    erased: int
    """Pieces of content. None is left to erase when the command is run again."""
    note: str


def redact_loop(
    ledger: Ledger, loop: str, *, reason: str, confirm: Callable[[str], object] | None = None
) -> LoopRedaction:
    """`loop` is an id or the start of one. In all else it is like `redact`."""
    check_reason(reason)
    with ledger.store.run_lock():
        with ledger.transaction() as transaction:
            named = transaction.state.loops.named(loop)
            _require_over(transaction, named)
        if confirm:
            confirm(f"loop {named.id}")
        with ledger.transaction() as transaction:
            erased = erase(transaction, ledger.config, [named.stream], reason)
        ledger.store.scrub()
    kept = (
        f"So do the repository's commits, its refs under refs/ralph/{named.id}/, the files in "
        f"{SKILL_FOLDER}/, any folder written by --out, and the agent's own logs."
    )
    return LoopRedaction(named.id, erased, f"{UNAFFECTED} {kept}")


def _require_over(transaction: Transaction, loop: Loop) -> None:
    """Going on needs the content, and a run that is winding down would write more."""
    if loop.is_active:
        raise InputError(
            f"loop {loop.id} is still active, so it cannot be redacted; "
            "let it finish, or end it with `ralph cancel`"
        )
    if loop.must_land:
        raise InputError(
            f"loop {loop.id} has yet to put its commit on the branch; "
            "finish that with `ralph loop --resume`, then redact it"
        )
    is_newest = transaction.state.loops.by_work_tree[loop.started.work_tree] is loop
    if is_newest and not transaction.is_erased(loop.started.seq):
        charter = Charter.read(transaction.content(loop.started.seq).body)
        if lock.is_held(Path(charter.lock)):
            raise InputError(f"loop {loop.id} is still winding down; try again in a moment")
