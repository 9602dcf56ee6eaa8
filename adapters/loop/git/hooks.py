"""The repository's pre-commit hook."""

import os
from hashlib import sha256
from pathlib import Path

from ....domain.loop.repository import Hook
from .command import Git


def find_hook(git: Git) -> Hook | None:
    path = git.path_of("hooks/pre-commit")
    if not _is_runnable(path):
        return None
    place = Path(os.path.relpath(path.resolve(), git.root))
    in_work_tree = place.parts[0] not in ("..", ".git")
    return Hook(
        path=os.path.relpath(path, git.root), sha256=None if in_work_tree else _digest(path)
    )


def hook_problem(root: Path, hook: Hook) -> str | None:
    """Taking the hook away is no way to pass it."""
    path = root / hook.path
    if _is_runnable(path) and hook.sha256 in (None, _digest(path)):
        return None
    return f"{hook.path} was changed, removed or disabled after the loop began; put it back"


def _is_runnable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
