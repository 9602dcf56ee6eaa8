"""Start a loop: save the user's work, and freeze the goal in the ledger."""

import os
from pathlib import Path

from ... import prompts
from ...adapters.loop import briefs, lock
from ...adapters.loop.descendants import new_marker
from ...adapters.loop.git import WorkTree, begin, find_root
from ...adapters.loop.git.command import Git
from ...adapters.loop.output import masked
from ...adapters.loop.own_files import own_paths
from ...adapters.loop.shell import command_problem
from ...domain.errors import InputError
from ...domain.loop import recording
from ...domain.loop.brief import Brief
from ...domain.loop.contents import Charter
from ...domain.loop.prompting import Assignment
from ...domain.loop.protection import Protected
from ...domain.loop.state import Loop
from ...domain.loop.terms import SKILL_FOLDER, Role, work_tree_id
from ..custody.erasure import record_retention
from ..ledger.handle import Ledger, PathName
from .artifacts import artifacts_in
from .options import LoopOptions


def root_of(folder: PathName | None) -> Path:
    root = find_root(Path(folder or Path.cwd())).resolve()
    if not str(root).isprintable():
        raise InputError(f"{str(root)!r}: a work tree's path must be printable UTF-8; rename it")
    return root


def lock_of(root: Path) -> Path:
    return Git(root).path_of(lock.NAME)


def newest_in(ledger: Ledger, root: Path) -> Loop | None:
    if not ledger.store.exists():
        return None
    with ledger.transaction() as transaction:
        return transaction.state.loops.by_work_tree.get(work_tree_id(str(root)))


def ralphs_own(ledger: Ledger, root: Path, out: Path | None) -> set[str]:
    """What Ralph itself writes in the work tree, which is no part of the work."""
    return own_paths(root, ledger.path, ledger.keyring.home, artifacts_in(out))


def start(
    ledger: Ledger, root: Path, options: LoopOptions, brief: Brief, out: Path | None
) -> tuple[str, WorkTree]:
    """The caller holds the work tree's lock. Returns the new loop's id."""
    protected = Protected(options.protect)
    if (earlier := newest_in(ledger, root)) and earlier.is_active:
        raise InputError(
            f"loop {earlier.id} is still active in this work tree; "
            "go on with `ralph loop --resume`, or end it with `ralph cancel`"
        )
    for flag, command, may_be_built in options.commands():
        if problem := command_problem(root, command, may_be_built=may_be_built):
            raise InputError(f"{flag} {command!r}: {problem}")
    if brief.state and not brief.state.path.startswith(f"{SKILL_FOLDER}/"):
        briefs.adopt(root, brief)  # It may be watched, and this edit is not the agent's.
    loop_id = os.urandom(6).hex()
    work = begin(root, loop_id, ralphs_own(ledger, root, out))
    for pattern in protected.matching_nothing(list(work.paths_at_start)) if options.protect else ():
        ledger.warn(f"--protect {pattern} matches no file that git watches")
    agent, verifier = options.agents()
    charter = Charter(
        assignment=Assignment(
            task=masked(options.task.strip()),
            brief=brief,
            checks=options.checks,
            protect=options.protected(),
        ),
        agent=agent,
        verifier=verifier,
        allow_shell=options.allow_shell,
        commit=options.commit,
        instructions={role: prompts.read(f"{role}.md") for role in Role},
        root=str(root),
        lock=str(lock_of(root)),
        marker=new_marker(),
        baseline=work.baseline,
    )
    started = recording.started(loop_id, charter, options.limits())
    with ledger.transaction(create=True) as transaction:
        record_retention(transaction, ledger.config)
        transaction.append(started.holding(charter.body()))
    return loop_id, work
