"""Save everything that the user has, before any agent runs."""

import os
from collections.abc import Collection
from pathlib import Path

from ....domain.errors import InputError
from ....domain.loop.repository import Baseline
from ....domain.loop.terms import SKILL_FOLDER
from . import ignoring
from .command import Git, SavedIndex, text
from .hooks import find_hook
from .scanning import Scanner, is_within
from .work_tree import WorkTree

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


def begin(root: Path, loop_id: str, ours: Collection[str] = ()) -> WorkTree:
    """Keep the files at `refs/ralph/<loop_id>/start`, and the index at `…/staged`.

    The id must be unique among all loops of the repository, its other work trees included.
    `ours` are Ralph's own files and folders, which are neither saved nor watched.
    """
    git = Git(root)
    refs = f"refs/ralph/{loop_id}"
    if git.ask("rev-parse", "--quiet", "--verify", f"{refs}/start"):
        raise InputError(f"{refs}/start already holds the work saved by another loop")
    if operation := unfinished_operation(git):
        raise InputError(f"{root}: a {operation} is under way; finish or abort it first")
    head = git.head()
    staged, absent = _read_index(git)
    scanner = Scanner(git, _watched_base(git, head, staged), absent)
    with git.private_index(scanner.index) as (private, _):
        ignored = ignoring.ignored(private)
        paths = private.records("ls-files", "--cached", "--others", "--exclude-standard")
    unwatched = {text(path) for path in ignored} | {text(p) for p in paths if p.endswith(b"/")}
    unwatched.update(ours)
    paths = [path for path in paths if not (ours and is_within(text(path), ours))]
    left_out = {*unwatched, f"{SKILL_FOLDER}/"}
    tree = scanner.scan(lambda path: not is_within(path, left_out))
    git.keep(f"{refs}/staged", staged, head)
    git.keep(f"{refs}/watched", tree, head)
    git.keep(f"{refs}/start", _with_briefs(git, tree, paths), head)
    baseline = Baseline(
        refs=refs,
        head=head,
        branch=git.branch(),
        tree=tree,
        staged=staged,
        unwatched=tuple(sorted(unwatched)),
        absent=tuple(sorted(absent)),
        ignore_rules=tuple(ignoring.rules(git, [*paths, *ignored])),
        hook=find_hook(git),
    )
    return WorkTree(root, baseline, scanner=scanner if tree == scanner.base else None)


def unfinished_operation(git: Git) -> str | None:
    folder = Path(git.line("rev-parse", "--absolute-git-dir"))
    return next((name for file, name in _OPERATIONS.items() if (folder / file).exists()), None)


def _read_index(git: Git) -> tuple[str, set[str]]:
    """The staged tree, and the files that a sparse checkout leaves off the disk."""
    tagged = git.records("ls-files", "-t")
    if conflicts := [record[2:] for record in tagged if record.startswith(b"M ")]:
        raise InputError(f"{text(conflicts[0])} has an unresolved conflict; resolve it first")
    skipped = (record[2:] for record in tagged if record.startswith(b"S "))
    absent = {text(path) for path in skipped if not os.path.lexists(git.root / os.fsdecode(path))}
    with git.private_index(SavedIndex.of(git.path_of("index"))) as (copy, _):
        return copy.line("write-tree"), absent


def _watched_base(git: Git, head: str | None, staged: str) -> str:
    """The staged tree, with the skill's folder as it was last committed."""
    entries = git.differences(staged, git.or_empty(head))
    if not (ours := [entry for entry in entries if _is_skill_file(entry.path)]):
        return staged
    with git.private_index() as (private, _):
        private.run("read-tree", staged)
        private.stage(ours)
        return private.line("write-tree")


def _with_briefs(git: Git, tree: str, paths: list[bytes]) -> str:
    """The skill's folder is not watched, but the briefs in it are the user's work too."""
    if not (briefs := [path for path in paths if _is_skill_file(path)]):
        return tree
    with git.private_index() as (private, _):
        private.run("read-tree", tree)
        private.update_index(briefs, "--add", "--remove", "--replace")
        return private.line("write-tree")


def _is_skill_file(path: bytes) -> bool:
    return path.startswith(f"{SKILL_FOLDER}/".encode())
