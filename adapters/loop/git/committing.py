"""Commit the loop's own changes, and none of the user's."""

from collections.abc import Collection

from ....domain.loop.repository import Commit, Uncommitted
from ....domain.wording import some_of
from .command import RALPH_IDENTITY, Git, text
from .starting import unfinished_operation
from .work_tree import WorkTree


def build_commit(work: WorkTree, tree: str, message: str) -> Commit | Uncommitted:
    """Make the commit, and move nothing. Record it, then `land` it."""
    git, head = work.git, work.git.head()
    if reason := _head_problem(work, head) or _mixing_problem(work, tree, head):
        return Uncommitted(reason=reason)
    own, parent_tree = work.own_entries(tree), git.or_empty(head)
    with git.private_index() as (private, _):
        private.run("read-tree", parent_tree)
        private.stage(own)
        committed = private.line("write-tree")
    changed = {entry.path for entry in git.differences(parent_tree, committed)}
    # Staging a folder displaces a file of the same name, which the user may have deleted.
    if displaced := changed - {entry.path for entry in own}:
        return Uncommitted(reason=f"a commit would take in your change to {_names(displaced)}")
    if head and not changed:
        return Commit(id=head, parent=head)
    has_identity = git.ask("var", "GIT_AUTHOR_IDENT") and git.ask("var", "GIT_COMMITTER_IDENT")
    identity = {} if has_identity else RALPH_IDENTITY
    commit = git.commit_tree(committed, head, f"{message.strip()}\n", identity)
    git.run("update-ref", f"{work.baseline.refs}/result", commit)
    return Commit(id=commit, parent=head)


def land(work: WorkTree, commit: Commit) -> Uncommitted | None:
    """Move the branch by compare-and-swap, and bring the index up to date. Safe to repeat."""
    git, branch = work.git, work.baseline.branch
    ref = branch or "HEAD"
    is_checked_out = git.branch() == branch
    has_landed = git.ask("merge-base", "--is-ancestor", commit.id, ref) is not None
    if not has_landed:
        if not is_checked_out or git.head() != commit.parent:
            return Uncommitted(
                reason=f"HEAD moved after the work passed; it is in the commit {commit.id}"
            )
        git.run("update-ref", "--no-deref", "-m", "ralph loop", ref, commit.id, commit.parent or "")
    if is_checked_out and git.head() == commit.id:
        _update_index(git, commit, keep_staged=has_landed)
    return None


def _update_index(git: Git, commit: Commit, *, keep_staged: bool) -> None:
    """After a crash, the user may have staged more in the same files. That stays."""
    parent = git.or_empty(commit.parent)
    staged = git.records("diff-index", "--cached", "--name-only", parent) if keep_staged else []
    kept = set(staged)
    git.stage(entry for entry in git.differences(parent, commit.id) if entry.path not in kept)
    git.ask("update-index", "-q", "--ignore-submodules", "--refresh")


def _head_problem(work: WorkTree, head: str | None) -> str | None:
    git, start = work.git, work.baseline.head
    if git.branch() != work.baseline.branch:
        return "the branch was switched while the loop ran"
    if operation := unfinished_operation(git):
        return f"a {operation} is under way"
    if start and (not head or git.ask("merge-base", "--is-ancestor", start, head) is None):
        return f"the branch no longer holds {start[:12]}, where the loop began"
    return None


def _mixing_problem(work: WorkTree, tree: str, head: str | None) -> str | None:
    git, own = work.git, work.own_entries(tree)
    if not own:
        return "the loop changed nothing"
    if shared := {entry.path for entry in own} & work.users_paths():
        return f"the loop's changes cannot be told from your uncommitted ones in {_names(shared)}"
    if submodules := [entry.path for entry in own if entry.is_submodule]:
        return f"the work reaches into the submodule {_names(submodules)}; commit there first"
    meanwhile = git.differences(git.or_empty(work.baseline.head), git.or_empty(head))
    if swept_up := {entry.path for entry in meanwhile} & work.users_paths_at_start:
        return f"a commit made while the loop ran holds your own changes to {_names(swept_up)}"
    return None


def _names(paths: Collection[bytes]) -> str:
    return some_of(sorted(map(text, paths)), len(paths))
