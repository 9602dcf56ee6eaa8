"""Start a loop or resume one, and see it to an ending."""

from collections.abc import Sequence
from pathlib import Path

from ...adapters.loop import lock
from ...adapters.loop.briefs import read_brief
from ...adapters.loop.git import WorkTree
from ...adapters.signals import on_interrupt
from ...domain.errors import InputError
from ...domain.money import Dollars
from ..anchoring.delivery import Anchoring
from ..config import from_options
from ..ledger.handle import Ledger, PathName
from . import chartering
from .artifacts import folder_for, write_artifacts
from .driver import Driver
from .journal import Journal
from .options import Cli, LoopOptions
from .progress import OnProgress
from .recovering import recover
from .viewing import LoopStatus, loop_started_at


class LoopSummary(LoopStatus):
    changed: list[str]
    disturbed: list[str]
    """The user's uncommitted files that are no longer as the user left them."""
    restore_command: str
    out: str | None


def run_loop(
    ledger: Ledger,
    task: str,
    *,
    agent: Cli | None = None,
    agent_cmd: str | None = None,
    model: str | None = None,
    verifier: Cli | None = None,
    verifier_cmd: str | None = None,
    verifier_model: str | None = None,
    checks: Sequence[str] = (),
    protect: Sequence[str] = (),
    plan: PathName | None = None,
    spec: PathName | None = None,
    brief_state: PathName | None = None,
    allow_shell: bool = False,
    commit: bool = True,
    max_iterations: int | None = None,
    max_wall_seconds: float | None = None,
    timeout: float | None = None,
    max_usd: Dollars | None = None,
    phase_usd: Dollars | None = None,
    folder: PathName | None = None,
    out: PathName | None = None,
    on_progress: OnProgress | None = None,
) -> LoopSummary:
    """Drive an agent in the work tree of `folder`, by default the current one, until it is done.

    In the main thread, Ctrl-C, SIGTERM and SIGHUP halt the loop in good order, for `resume_loop`.
    """
    options = from_options(
        LoopOptions,
        task=task,
        checks=_several(checks),
        protect=_several(protect),
        agent=agent,
        agent_cmd=agent_cmd,
        model=model,
        verifier=verifier,
        verifier_cmd=verifier_cmd,
        verifier_model=verifier_model,
        allow_shell=allow_shell,
        commit=commit,
        max_iterations=max_iterations,
        max_wall_seconds=max_wall_seconds,
        timeout=timeout,
        max_usd=max_usd,
        phase_usd=phase_usd,
    )
    options.require_sense()
    root, out_folder = chartering.root_of(folder), folder_for(ledger, out)
    brief = read_brief(root, plan=_path(plan), spec=_path(spec), state=_path(brief_state))
    anchoring = Anchoring(ledger)
    with lock.holding(chartering.lock_of(root)):
        loop_id, work = chartering.start(ledger, root, options, brief, out_folder)
        return _run(ledger, loop_id, work, anchoring, out_folder, on_progress)


def resume_loop(
    ledger: Ledger,
    *,
    folder: PathName | None = None,
    out: PathName | None = None,
    on_progress: OnProgress | None = None,
) -> LoopSummary:
    """Go on after Ctrl-C, a halt or a crash, with the goal and the limits that were frozen."""
    root, out_folder = chartering.root_of(folder), folder_for(ledger, out)
    anchoring = Anchoring(ledger)
    with lock.holding(chartering.lock_of(root)):
        loop = chartering.newest_in(ledger, root)
        if loop is None or not (loop.is_active or loop.must_land):
            found = f"loop {loop.id} is {loop.phase}" if loop else f"{root} has had no loop"
            raise InputError(f"nothing to resume: {found}; start one with `ralph loop TASK`")
        with ledger.writer() as writer:
            ours = chartering.ralphs_own(ledger, root, out_folder)
            work = recover(Journal(writer, loop.id, ledger.warn), ours, ledger.warn)
        return _run(ledger, loop.id, work, anchoring, out_folder, on_progress)


def _run(
    ledger: Ledger,
    loop_id: str,
    work: WorkTree,
    anchoring: Anchoring,
    out: Path | None,
    on_progress: OnProgress | None,
) -> LoopSummary:
    with ledger.writer() as writer:
        journal = Journal(writer, loop_id, ledger.warn, anchoring)
        is_file = not ledger.store.is_shared
        driver = Driver(journal, work, anchoring, on_progress, with_pgpassword=is_file)
        try:
            with anchoring.during(writer, journal.actor), on_interrupt(driver.interrupt):
                driver.drive()
        finally:
            if out:
                write_artifacts(ledger, out, work.patch(journal.loop.tree))
        loop = journal.loop
    with ledger.reading() as reading:
        status = loop_started_at(reading, loop.started.seq)
    return {
        **status,
        "changed": [change.path for change in work.changes(work.users_tree, loop.tree)],
        "disturbed": work.disturbed(loop.tree),
        "restore_command": work.baseline.restore_command,
        "out": str(out) if out else None,
    }


def _several(values: Sequence[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _path(name: PathName | None) -> Path | None:
    return None if name is None else Path(name)
