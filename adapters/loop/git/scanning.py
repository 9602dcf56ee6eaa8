"""Turn the files on disk into a tree, through an index that only Ralph knows."""

import os
from collections.abc import Callable, Collection, Iterator

from ....domain.loop.terms import SKILL_FOLDER
from .command import RALPH_IDENTITY, SUBMODULE_MODE, Entry, Git, SavedIndex, text

_FIXED_COMMIT = RALPH_IDENTITY | {
    f"GIT_{who}_DATE": "2000-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")
}


def is_within(path: str, places: Collection[str]) -> bool:
    """A place is a file, or a folder with a slash at its end."""
    folders = (path[: at + 1] for at, character in enumerate(path) if character == "/")
    return path in places or any(folder in places for folder in folders)


class Scanner:
    """Watches the files of `base` whatever is ignored later, and new files that are not ignored.

    The index is built from a tree and kept in memory, so no flag in the user's index, such as
    assume-unchanged, can hide an edit.
    """

    def __init__(self, git: Git, base: str, absent: Collection[str] = ()) -> None:
        self._git = git
        self.base = base
        self._submodules: dict[bytes, Scanner | None] = {}
        with git.private_index() as (private, index):
            private.run("read-tree", base)
            frozen = []
            for record in private.records("ls-files", "--stage"):
                path = record.partition(b"\t")[2]
                if text(path) in absent or text(path).startswith(f"{SKILL_FOLDER}/"):
                    frozen.append(path)
                elif record.startswith(SUBMODULE_MODE):
                    self._submodules[path] = None
            private.update_index(frozen, "--skip-worktree")
            private.run("update-index", "-q", "--ignore-submodules", "--refresh")
            self.index = SavedIndex.of(index)

    def scan(self, admits: Callable[[str], bool] = lambda _: True) -> str:
        """`admits` chooses among the files that `base` does not have."""
        with self._git.private_index(self.index) as (private, _):
            private.run("add", "--update")
            new = [path for path in _untracked(private, admits) if admits(text(path))]
            private.update_index(new, "--add", "--remove", "--replace")
            private.stage(self._edited_submodules())
            return private.line("write-tree")

    def _edited_submodules(self) -> Iterator[Entry]:
        """An edit inside a submodule changes the tree too, by a commit that is on no branch."""
        for path, scanner in self._submodules.items():
            inner = Git(self._git.root / os.fsdecode(path))
            if not (inner.root / ".git").exists() or not (head := inner.head()):
                continue
            scanner = self._submodules[path] = scanner or Scanner(inner, head)
            if inner.differences(head, tree := scanner.scan()):
                commit = inner.commit_tree(tree, head, "Uncommitted changes\n", _FIXED_COMMIT)
                yield Entry(path, SUBMODULE_MODE, commit.encode(), b"M", SUBMODULE_MODE)


def _untracked(git: Git, admits: Callable[[str], bool], prefix: bytes = b"") -> Iterator[bytes]:
    """A project generator may run `git init` in a new folder. Its files count like any others."""
    for name in git.records("ls-files", "--others", "--exclude-standard"):
        folder = git.root / os.fsdecode(name)
        if not name.endswith(b"/"):
            yield prefix + name
        elif not admits(text(prefix + name)):
            continue
        elif (folder / ".git").is_dir():
            with Git(folder).private_index() as (nested, _):
                yield from _untracked(nested, admits, prefix + name)
        elif _is_submodule(Git(folder)):
            yield prefix + name.removesuffix(b"/")


def _is_submodule(git: Git) -> bool:
    """The other kind of folder with a `.git` file is a linked work tree, which is not ours."""
    return bool(git.ask("rev-parse", "--show-superproject-working-tree") and git.head())
