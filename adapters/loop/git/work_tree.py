"""Watch one work tree through one loop."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

from ....domain.loop.repository import Baseline
from ....domain.loop.results import Change
from ....domain.loop.terms import SKILL_FOLDER
from . import diffs, ignoring
from .command import Entry, Git, text
from .scanning import Scanner, is_within

_STATUS: dict[bytes, Literal["added", "deleted"]] = {b"A": "added", b"D": "deleted"}
_MAX_NAMED_PATHS = 500


class WorkTree:
    """`begin` makes the first one. To resume, pass the baseline and the latest by-products."""

    def __init__(
        self,
        root: Path,
        baseline: Baseline,
        by_products: Iterable[str] = (),
        scanner: Scanner | None = None,
    ) -> None:
        self.root = root
        self.baseline = baseline
        self.by_products = set(by_products)
        self.git = Git(root)
        self._scanner = scanner or Scanner(self.git, baseline.tree, set(baseline.absent))
        self._unwatched = {*baseline.unwatched, f"{SKILL_FOLDER}/"}

    def snapshot(self) -> str:
        """The id of a tree that holds every watched file as it is on disk now."""
        return self._scanner.scan(self._admits)

    def snapshot_after_checks(self, before: str) -> str:
        """Files that have appeared since `before` were made by the checks, and are left out."""
        after = self.snapshot()
        made = {change.path for change in self.changes(before, after) if change.status == "added"}
        self.leave_out(made)
        return self.snapshot() if made else after

    def leave_out(self, paths: Iterable[str]) -> None:
        """A file that was there at the start stays watched all the same."""
        self.by_products |= {path for path in paths if path not in self.paths_at_start}

    def keep(self, tree: str, name: str) -> str:
        """Hold a snapshot under a ref, such as `3-fixing`, and return the ref."""
        ref = f"{self.baseline.refs}/{name}"
        self.git.keep(ref, tree, self.baseline.head)
        return ref

    @cached_property
    def paths_at_start(self) -> frozenset[str]:
        listed = self.git.records("ls-tree", "-r", "--name-only", self.baseline.tree)
        return frozenset(map(text, listed))

    def changes(self, old: str, new: str) -> list[Change]:
        """A rename is a deletion and an addition."""
        return [
            Change(
                path=text(entry.path),
                status=_STATUS.get(entry.status, "modified"),
                is_submodule=entry.is_submodule,
            )
            for entry in self.git.differences(old, new)
        ]

    def hidden(self) -> list[Change]:
        """New paths that no snapshot has, because of ignore rules that were added in the loop."""
        with self.git.private_index(self._scanner.index) as (private, _):
            new = [path for path in ignoring.ignored(private) if self._admits(text(path))]
        known = set(self.baseline.ignore_rules)
        paths = ignoring.by_other_rules(self.git, new, known) if new else []
        return [Change(path=text(path).rstrip("/"), status="added") for path in paths]

    def diff(self, old: str, new: str, only: Iterable[Change] | None = None) -> str:
        """For people, prompts and the ledger: bounded and masked."""
        paths = []
        if only is not None:
            wanted = {change.path for change in only}
            paths = [e.path for e in self.git.differences(old, new) if text(e.path) in wanted]
        if old == new or (only is not None and not paths):
            return ""
        fits_command_line = len(paths) <= _MAX_NAMED_PATHS
        return diffs.readable_diff(self.git, old, new, paths if fits_command_line else ())

    def patch(self, tree: str) -> bytes:
        """All that the loop changed, for `git apply`: whole, and not masked."""
        return diffs.exact_patch(self.git, self.baseline.tree, tree)

    def disturbed(self, tree: str) -> list[str]:
        """The user's uncommitted files that are no longer as the user left them."""
        return [text(e.path) for e in self.own_entries(tree) if e.path in self.users_paths]

    def own_entries(self, tree: str) -> list[Entry]:
        return self.git.differences(self.baseline.tree, tree)

    @cached_property
    def users_paths(self) -> frozenset[bytes]:
        """What was staged, unstaged or untracked at the start."""
        head = self.git.or_empty(self.baseline.head)
        trees = (self.baseline.staged, self.baseline.tree)
        return frozenset(entry.path for each in trees for entry in self.git.differences(head, each))

    @contextmanager
    def index_for_hook(self, tree: str) -> Iterator[Path]:
        """A temporary index in which the loop's own changes are staged, and none of the user's."""
        with self.git.private_index(self._scanner.index) as (private, index):
            private.run("read-tree", "--reset", "-i", self.git.or_empty(self.git.head()))
            private.stage(self.own_entries(tree))
            private.run("update-index", "-q", "--ignore-submodules", "--refresh")
            yield index

    def _admits(self, path: str) -> bool:
        return path not in self.by_products and not is_within(path, self._unwatched)
