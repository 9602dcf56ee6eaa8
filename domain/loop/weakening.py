"""Which changes could weaken the checks, and so are put to the verifier."""

import re
from collections.abc import Iterable, Sequence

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
    | ralph\.toml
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
