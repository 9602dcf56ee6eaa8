"""Which changes touch the tests, and which touch what the user protects."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..errors import InputError
from .results import Change

_TEST_FOLDERS = frozenset(
    {"test", "tests", "testing", "spec", "specs", "e2e", "cypress", "features", "t"}
    | {"__tests__", "__mocks__", "__snapshots__", "testdata", "fixtures"}
)
_TEST_NAME = re.compile(r"(?i:(^|[._-])(tests?|specs?)([._-]|$))|[a-z0-9](Tests?|Spec|IT)(\.|$)")
# These steer a runner just by being there, so a new one matters as much as an edited one.
_RUNNER_FILE = re.compile(
    r"""
      conftest\.py | \.?pytest\.(ini|toml) | tox\.ini | noxfile\.py | (site|user)customize\.py
    | (pytest|unittest)\.py | \.coveragerc | \.rspec | \.mocharc\..+ | \.nycrc.* | phpunit\.xml.*
    | (jest|vitest|playwright|cypress|karma|ava)\.(config|conf|setup|workspace)\..+ | nextest\.toml
    """,
    re.VERBOSE,
)
_BUILD_FILE = re.compile(
    r"""
      pyproject\.toml | setup\.(cfg|py) | package\.json | deno\.jsonc? | vite\.config\..+
    | (gnu)?makefile | justfile | rakefile | taskfile\.ya?ml | cmakelists\.txt | cargo\.toml
    | pom\.xml | build\.(gradle(\.kts)?|sbt) | composer\.json | mix\.exs | \.?(mypy\.ini|ruff\.toml)
    | tsconfig.*\.json | \.eslintrc.* | eslint\.config\..+ | \.gitlab-ci\.yml
    | pre-commit | \.pre-commit-config\.yaml | \.?lefthook\.ya?ml
    """,
    re.VERBOSE,
)
_SHELL_WORD = re.compile(r"""[^\s;&|()<>"'=]+""")
_SCRIPT_ENDINGS = (".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".rb", ".pl")


def changed_tests(changes: Iterable[Change], checks: Sequence[str]) -> list[Change]:
    """The changes since the start that could weaken the checks. A new test cannot."""
    scripts = {
        word.removeprefix("./")
        for command in checks
        for word in _SHELL_WORD.findall(command)
        if word.endswith(_SCRIPT_ENDINGS) or "/" in word
    }
    return [
        change
        for change in changes
        if _RUNNER_FILE.fullmatch(change.path.rpartition("/")[2].lower())
        or (
            change.status != "added" and (change.path in scripts or _is_test_or_config(change.path))
        )
    ]


def _is_test_or_config(path: str) -> bool:
    *folders, name = path.split("/")
    return bool(
        any(folder.lower() in _TEST_FOLDERS or _TEST_NAME.search(folder) for folder in folders)
        or _TEST_NAME.search(name)
        or _BUILD_FILE.fullmatch(name.lower())
        or path.startswith(".github/workflows/")
    )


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
