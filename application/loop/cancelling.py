"""End a loop for good, whether or not a process is still running it."""

from pathlib import Path

from ...adapters.loop import lock
from ...adapters.loop.descendants import end_marked
from ...domain.errors import InputError
from ...domain.loop.events import LoopCancelled
from ...domain.loop.state import Loop, Loops
from ...domain.loop.terms import work_tree_id
from ..anchoring.delivery import Anchoring
from ..ledger.handle import Ledger, PathName
from .chartering import root_of
from .journal import Journal
from .viewing import LoopStatus, loop_started_at, work_tree_here

_PATIENCE_SECONDS = 5.0


def cancel_loop(
    ledger: Ledger, loop: str | None = None, *, folder: PathName | None = None
) -> LoopStatus:
    """The loop of this work tree, or the one whose id starts with `loop`. Files stay as they are.

    When it returns, nothing that the loop started is still running.
    """
    root = root_of(folder) if folder else work_tree_here()
    with ledger.transaction() as transaction:
        target = _active(transaction.state.loops, loop, root)
        transaction.append(LoopCancelled(loop=target.id))
    with ledger.writer() as writer:
        journal = Journal(writer, target.id, ledger.warn)
        journal.project()
        held = Path(journal.charter.lock)
        was_running = lock.is_held(held)
        # A live run sees the event, ends its agent and records the cost. A dead one leaves orphans.
        lock.is_held(held, _PATIENCE_SECONDS)
        end_marked(journal.charter.marker)
        if not was_running:
            with Anchoring(ledger).during(writer, ledger.actor):
                pass
    with ledger.reading() as reading:
        return loop_started_at(reading, target.started.seq)


def _active(loops: Loops, name: str | None, root: Path) -> Loop:
    loop = loops.by_work_tree.get(work_tree_id(str(root))) if name is None else loops.named(name)
    if loop and loop.is_active:
        return loop
    found = f"loop {loop.id} is already {loop.phase}" if loop else f"{root} has had no loop"
    others = ", ".join(each.id for each in loops.by_work_tree.values() if each.is_active)
    hint = f"; active in other work trees: {others}" if others else ""
    raise InputError(f"no active loop to cancel: {found}{hint}")
