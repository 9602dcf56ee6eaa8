"""The files that checks make, such as reports, which are no part of the work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class ByProducts:
    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self._root = root
        self.paths = set(paths)
        self._edited: dict[str, int | None] = {}

    @contextmanager
    def noting_edits(self) -> Iterator[None]:
        """Around the run of an agent."""
        before = {path: self._changed_at(path) for path in self.paths}
        yield
        after = {path: self._changed_at(path) for path in before}
        self._edited |= dict(after.items() - before.items())

    def release_edited(self) -> set[str]:
        """After the checks: what an agent wrote last, as with a lock file, is work after all."""
        released = {path for path, at in self._edited.items() if at == self._changed_at(path)}
        self._edited.clear()
        self.paths -= released
        return released

    def _changed_at(self, path: str) -> int | None:
        try:
            return (self._root / path).lstat().st_ctime_ns
        except OSError:
            return None
