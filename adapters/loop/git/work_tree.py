"""Watch one work tree through one loop."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Literal

from ....domain.loop.repository import Baseline
from ....domain.loop.results import Change
from ....domain.loop.terms import SKILL_FOLDER
from . import diffs, ignoring
from .by_products import ByProducts
from .command import Entry, Git, text
from .scanning import Scanner, is_within

_STATUS: dict[bytes, Literal["added", "deleted"]] = {b"A": "added", b"D": "deleted"}
_MAX_NAMED_PATHS = 500
_DIFFS_KEPT = 4
_USERS_REF = "yours"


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
        self.by_products = ByProducts(root, by_products)
        self.git = Git(root)
        self._scanner = scanner or Scanner(self.git, baseline.tree, set(baseline.absent))
        self._unwatched = {*baseline.unwatched, f"{SKILL_FOLDER}/"}
        # Trees never change, and a phase asks about the same pair several times.
        self._differences = lru_cache(_DIFFS_KEPT)(self.git.differences)
        self._readable_diff = lru_cache(_DIFFS_KEPT)(partial(diffs.readable_diff, self.git))

    def snapshot(self) -> str:
        """The id of a tree that holds every watched file as it is on disk now."""
        return self._scanner.scan(self._admits)

    def snapshot_after_checks(self, before: str) -> str:
        """Files that have appeared since `before` were made by the checks, and are left out."""
        released = self.by_products.release_edited()
        after = self.snapshot()
        added = {change.path for change in self.changes(before, after) if change.status == "added"}
        made = added - released
        self.leave_out(made)
        return self.snapshot() if made else after

    def leave_out(self, paths: Iterable[str]) -> None:
        """A file that was there at the start stays watched all the same."""
        self.by_products.paths |= {path for path in paths if path not in self.paths_at_start}

    def keep(self, tree: str, name: str) -> str:
        """Hold a snapshot under a ref, such as `3-fixer-1a2b3c4d`, and return the ref."""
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
            for entry in self._differences(old, new)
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
            paths = [e.path for e in self._differences(old, new) if text(e.path) in wanted]
        if old == new or (only is not None and not paths):
            return ""
        fits_command_line = len(paths) <= _MAX_NAMED_PATHS
        return self._readable_diff(old, new, tuple(paths) if fits_command_line else ())

    def patch(self, tree: str) -> bytes:
        """All that the loop changed, for `git apply`: whole, and not masked."""
        return diffs.exact_patch(self.git, self.baseline.tree, tree)

    def disturbed(self, tree: str) -> list[str]:
        """The user's uncommitted files that have changed, on disk or in the index."""
        on_disk = {entry.path for entry in self.own_entries(tree)} & self.users_paths()
        staged = self.git.records("diff-index", "--cached", "--name-only", self.baseline.staged)
        return sorted(map(text, on_disk | self.users_paths_at_start.intersection(staged)))

    def edits_since(self, stopped: str, now: str) -> list[Change]:
        """An edit of a file that the loop had already changed is a part of the loop's work."""
        own = {change.path for change in self.changes(self.users_tree, stopped)}
        return [change for change in self.changes(stopped, now) if change.path not in own]

    def set_aside(self, edits: Iterable[Change], now: str) -> None:
        """Take these files, as the snapshot `now` has them, for the user's."""
        paths = {edit.path for edit in edits}
        with self.git.private_index() as (private, _):
            private.run("read-tree", self.users_tree)
            private.stage(entry for entry in self.own_entries(now) if text(entry.path) in paths)
            self.users_tree = private.line("write-tree")
        self.keep(self.users_tree, _USERS_REF)

    @cached_property
    def users_tree(self) -> str:
        """The files at the start, with all that was set aside since."""
        ref = f"{self.baseline.refs}/{_USERS_REF}^{{tree}}"
        return self.git.ask("rev-parse", "--quiet", "--verify", ref) or self.baseline.tree

    def own_entries(self, tree: str) -> list[Entry]:
        return self._differences(self.users_tree, tree)

    def users_paths(self) -> frozenset[bytes]:
        """Those of the start, and what was set aside and is still uncommitted."""
        aside = {entry.path for entry in self._differences(self.baseline.tree, self.users_tree)}
        if aside:
            head = self.git.or_empty(self.git.head())
            aside &= {entry.path for entry in self._differences(head, self.users_tree)}
        return self.users_paths_at_start | aside

    @cached_property
    def users_paths_at_start(self) -> frozenset[bytes]:
        """What was staged, unstaged or untracked."""
        head = self.git.or_empty(self.baseline.head)
        trees = {self.baseline.staged, self.baseline.tree}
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
        return path not in self.by_products.paths and not is_within(path, self._unwatched)
