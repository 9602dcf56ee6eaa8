"""Make a loop that halted or crashed ready to go on."""

from collections.abc import Callable
from pathlib import Path

from ...adapters.loop.descendants import end_marked
from ...adapters.loop.git import WorkTree
from ...adapters.workspace import CONFIG_NAME
from ...domain.errors import InputError
from ...domain.loop.contents import Inspection
from ...domain.loop.events import LoopResumed
from ...domain.loop.protection import Protected
from ...domain.loop.state import Step
from ...domain.wording import some_of
from .journal import Journal


def recover(journal: Journal, ours: set[str], warn: Callable[[str], None]) -> WorkTree:
    """The work tree's lock is held, so whatever still carries the marker is of a dead run."""
    loop, charter = journal.loop, journal.charter
    end_marked(charter.marker)
    made = Inspection.read(journal.body(loop.checked)).checks.by_products if loop.checked else ()
    work = WorkTree(Path(charter.root), charter.baseline, made)
    work.leave_out(ours)
    if loop.step in (Step.SURVEY, Step.CHECK):
        work.snapshot_after_checks(loop.tree)  # What the unfinished checks made is not the work.
    # If an agent was out when the run died, its edits cannot be told from the user's.
    if loop.is_active and not loop.call:
        _set_users_edits_aside(journal, work, warn)
    journal.record(LoopResumed(loop=loop.id))
    return work


def _set_users_edits_aside(journal: Journal, work: WorkTree, warn: Callable[[str], None]) -> None:
    """An edit of a protected path would move the goal, and an agent would be told to undo it."""
    now = work.snapshot()
    edits = work.edits_since(journal.loop.tree, now)
    goal = Protected(set(journal.charter.assignment.protect) - {CONFIG_NAME})
    if paths := goal.touched_by(edits):
        raise InputError(
            f"protected paths changed while the loop was stopped: {some_of(paths, len(paths))}; "
            f"put them back as they are in {work.baseline.refs}/start, or run `ralph cancel` and "
            "start again"
        )
    if edits:
        work.set_aside(edits, now)
        names = some_of((edit.path for edit in edits), len(edits))
        warn(f"changed while the loop was stopped, so left out of its commit: {names}")
