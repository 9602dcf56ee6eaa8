"""Which changes touch what the user protects."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..errors import InputError
from .results import Change


class Protected:
    """`--protect` patterns, from the root of the work tree, read much as `.gitignore` reads them.

    A name with no slash matches at any depth, a folder covers all that is in it, `*` stays within
    a name and `**` crosses folders.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = {pattern: _steps(pattern) for pattern in patterns}

    def covers(self, path: str) -> bool:
        return any(_matches(steps, path) for steps in self._patterns.values())

    def touched_by(self, changes: Iterable[Change]) -> list[str]:
        return [
            change.path
            for change in changes
            if self.covers(change.path) or (change.is_submodule and self._reaches_into(change.path))
        ]

    def matching_nothing(self, paths: Sequence[str]) -> list[str]:
        """Such a pattern is likely mistyped, or names an ignored file, which nobody watches."""
        return [
            pattern
            for pattern, steps in self._patterns.items()
            if not any(_matches(steps, path) for path in paths)
        ]

    def _reaches_into(self, folder: str) -> bool:
        return any("/".join(steps).startswith(f"{folder}/") for steps in self._patterns.values())


def _steps(pattern: str) -> list[str]:
    steps = [step for step in pattern.split("/") if step not in ("", ".")]
    if not steps or ".." in steps or pattern.startswith("!"):
        raise InputError(
            f"--protect {pattern!r}: name a path from the root of the repository, like tests/"
        )
    return steps if "/" in pattern.rstrip("/") else ["**", *steps]


def _matches(steps: list[str], path: str) -> bool:
    names = path.split("/")
    reached = {0}
    for step in steps:
        if step == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            # Equality first, so that `pages/[id].tsx` protects the file of that name.
            reached = {
                depth + 1
                for depth in reached
                if depth < len(names) and (names[depth] == step or fnmatchcase(names[depth], step))
            }
        if not reached:
            return False
    return True
